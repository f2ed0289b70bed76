package dialect

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A realtimeRequest is a response.create that awaits its response, or an error in its place.
type realtimeRequest struct {
	*Generation
	hasEventID bool
	// suspect is an error that named no event. It was about this request if no response comes for it.
	suspect *Message
}

func (r *realtimeRouter) addRequest(m *socketMessage) {
	settings, eventID := m.root.Get("response"), m.root.Get("event_id")
	request := &realtimeRequest{Generation: r.begin(m.At.Duration), hasEventID: eventID.HasText()}
	request.Turn.Asked = bytes.Clone(settings.Peek())
	request.Turn.InConversation = !settings.Get("conversation").Is("none")
	r.byEventID[eventID.Text()] = request
	if settings.Get("metadata").Len() > 0 {
		r.tagged = append(r.tagged, request)
	} else {
		r.plain = append(r.plain, request)
	}
}

// oldestRequest returns the first of a queue that has not failed, and drops those before it.
func oldestRequest(queue *[]*realtimeRequest) *realtimeRequest {
	for len(*queue) > 0 && (*queue)[0].Ended {
		*queue = (*queue)[1:]
	}
	if len(*queue) == 0 {
		return nil
	}
	return (*queue)[0]
}

func takeRequest(queue *[]*realtimeRequest) *Generation {
	request := oldestRequest(queue)
	if request == nil {
		return nil
	}
	*queue = (*queue)[1:]
	return request.Generation
}

// addError fails the request that an error is about. Most errors are about other events, and end nothing.
func (r *realtimeRouter) addError(m *socketMessage) {
	problem := m.root.Get("error")
	if eventID := problem.Get("event_id"); eventID.HasText() {
		if request := r.byEventID[eventID.Text()]; request != nil && !request.Ended {
			request.fail(m.kept())
		}
		return
	}
	code, parameter := problem.Get("code").Text(), problem.Get("param").Text()
	request := cmp.Or(oldestRequest(&r.plain), oldestRequest(&r.tagged))
	switch {
	case request == nil || strings.HasPrefix(code, "input_audio_buffer") || code == "response_cancel_not_active":
	case code == "conversation_already_has_active_response" || strings.HasPrefix(parameter, "response."):
		request.fail(m.kept())
	case !request.hasEventID || !problem.Get("type").Is("invalid_request_error"):
		request.suspect = new(m.kept())
	}
}

func (request *realtimeRequest) fail(problem Message) {
	request.Replies = append(request.Replies, problem)
	request.endAt(problem.At)
}

// failSuspects settles the errors that came before a new cause for a response.
func (r *realtimeRouter) failSuspects(limit tape.Offset) {
	for _, request := range []*realtimeRequest{oldestRequest(&r.plain), oldestRequest(&r.tagged)} {
		if request != nil && request.suspect != nil && request.suspect.At.Duration <= limit.Duration {
			request.fail(*request.suspect)
		}
	}
}

func (r *realtimeRouter) end() { r.failSuspects(tape.At(math.MaxInt64)) }
