package dialect

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// An inferenceRouter hands the response messages of one gRPC call to the inferences that asked for them.
type inferenceRouter struct {
	streamed   bool
	inferences []*Generation
	// waiting holds, by id, the inferences that may get more messages, oldest first.
	waiting map[string][]*Generation
	// lastEnded holds, by id, the inference that ended most recently.
	lastEnded map[string]*Generation
}

// splitInferences makes a generation of each request message of a KServe gRPC call.
func splitInferences(session Session) []*Generation {
	router := inferenceRouter{
		streamed:  strings.HasSuffix(session.Request.Path, "StreamInfer"),
		waiting:   map[string][]*Generation{},
		lastEnded: map[string]*Generation{},
	}
	var requestInflater, replyInflater framing.Decompressor
	for m := range session.FromClient {
		// A request that does not parse still gets its answer.
		request, _ := parseInference(&m.Event, session.Exchange.Request.Headers, &requestInflater, kserve.ParseRequest)
		router.addRequest(request, m.At.Duration)
	}
	var replies []Message
	for m := range session.FromServer {
		var err error
		m.inference, err = parseInference(&m.Event, session.Exchange.Response.Headers, &replyInflater, kserve.ParseResponse)
		if err != nil {
			m.Defect = err.Error()
		}
		m.Data = nil
		replies = append(replies, m)
	}
	router.streamed = router.streamed || len(replies) > 1
	router.route(replies)

	if len(router.inferences) == 0 {
		router.add("")
	}
	for _, g := range router.inferences {
		g.Streamed = router.streamed
		if g.Input != nil {
			g.Model = cmp.Or(g.Model, g.Input.Model)
		}
	}
	return router.inferences
}

// parseInference returns a message even if it fails.
func parseInference(e *framing.Event, headers tape.Headers, inflater *framing.Decompressor, parse func([]byte) (*kserve.Message, error)) (*kserve.Message, error) {
	switch {
	case e.Unfinished:
		return new(kserve.Message), nil
	case e.Defect != "":
		return new(kserve.Message), errors.New(e.Defect)
	case !e.Compressed:
		return parse(e.Data)
	}
	data, err := inflater.Message(headers.Get("grpc-encoding"), e.Data)
	if err != nil {
		return new(kserve.Message), err
	}
	return parse(data)
}

func (router *inferenceRouter) add(id string) *Generation {
	g := &Generation{ID: id}
	router.inferences = append(router.inferences, g)
	router.waiting[id] = append(router.waiting[id], g)
	return g
}

func (router *inferenceRouter) addRequest(request *kserve.Message, at time.Duration) {
	g := router.add(request.ID)
	g.Input = request
	g.AwaitsEnd = request.WantsEmptyFinal
	if router.streamed {
		g.Start = at
	}
}

// route hands out the replies. Requests that share an id, or have none, are
// answered in order if each gets one reply or the server marks last replies.
func (router *inferenceRouter) route(replies []Message) {
	replyCount, lastCount := map[string]int{}, map[string]int{}
	for _, reply := range replies {
		replyCount[reply.inference.ID]++
		if isLastResponse(reply.inference) {
			lastCount[reply.inference.ID]++
		}
	}
	oneEach, inOrder := map[string]bool{}, map[string]bool{}
	for id, requests := range router.waiting {
		oneEach[id] = len(requests) > 1 && len(requests) == replyCount[id]
		inOrder[id] = oneEach[id] || len(requests) == lastCount[id]
	}
	for _, reply := range replies {
		response := reply.inference
		g := router.find(reply, inOrder[response.ID])
		g.Replies = append(g.Replies, reply)
		if reply.Unfinished || reply.Defect != "" {
			continue
		}
		g.Model = cmp.Or(g.Model, response.Model)
		g.ID = cmp.Or(g.ID, response.ID)
		if oneEach[response.ID] || isLastResponse(response) {
			router.end(g, response.ID)
		}
	}
}

// find picks a reply's inference. Unless they are answered in order, that is the latest request before it.
func (router *inferenceRouter) find(reply Message, inOrder bool) *Generation {
	id := reply.inference.ID
	waiting := router.waiting[id]
	if len(waiting) == 0 {
		return router.findUnasked(id)
	}
	for !inOrder && len(waiting) > 1 && reply.At.Known && waiting[1].Start <= reply.At.Duration {
		oldestGoesOn := len(waiting[0].Replies) == 0 || waiting[0].AwaitsEnd
		if reply.inference.Final != nil && oldestGoesOn {
			break
		}
		waiting = waiting[1:]
	}
	router.waiting[id] = waiting
	return waiting[0]
}

// findUnasked picks the inference of a reply whose id no request is waiting for.
func (router *inferenceRouter) findUnasked(id string) *Generation {
	if ended := router.lastEnded[id]; ended != nil {
		return ended
	}
	if count := len(router.inferences); count > 0 {
		latest := router.inferences[count-1]
		serverMadeUpID := count == 1 && latest.Input != nil
		if id == "" || serverMadeUpID {
			return latest
		}
	}
	return router.add(id)
}

func (router *inferenceRouter) end(g *Generation, id string) {
	g.Ended = router.streamed
	if waiting := router.waiting[id]; len(waiting) > 0 && waiting[0] == g {
		router.waiting[id] = waiting[1:]
		router.lastEnded[id] = g
	}
}

func isLastResponse(m *kserve.Message) bool { return m.Error != "" || m.Final != nil && *m.Final }
