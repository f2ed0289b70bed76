package stream

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// A router hands the response messages of one gRPC call to the inferences that asked for them.
type router struct {
	call    *Stream
	streams []*Stream
	// waiting holds, by id, the inferences that may get more messages, oldest first.
	waiting map[string][]*Stream
	last    map[string]*Stream
}

type response struct {
	event   framing.Event // without its bytes
	chunk   int
	message *kserve.Message
	err     error
}

// readInferences decodes a KServe gRPC call, on which each request message starts a generation.
func (r *Reader) readInferences(call *Stream) []*Stream {
	x := call.Exchange
	call.Framing = framing.GRPC
	call.Streamed = strings.HasSuffix(call.Request.Path, "StreamInfer")
	route := router{call: call, waiting: map[string][]*Stream{}, last: map[string]*Stream{}}
	route.readRequests()

	var responses []response
	answers, finals := map[string]int{}, map[string]int{}
	r.split(call, func(e *framing.Event, chunk int) {
		next := response{event: framing.Event{Start: e.Start, End: e.End, Unfinished: e.Unfinished}, chunk: chunk}
		next.message, next.err = parseMessage(e, x.Response.Headers, kserve.ParseResponse)
		responses = append(responses, next)
		if answers[next.message.ID]++; isLast(next.message) {
			finals[next.message.ID]++
		}
	})
	call.Streamed = call.Streamed || len(responses) > 1
	oneEach, inOrder := map[string]bool{}, map[string]bool{}
	for id, streams := range route.waiting {
		oneEach[id] = len(streams) > 1 && len(streams) == answers[id]
		inOrder[id] = oneEach[id] || len(streams) == finals[id]
	}

	r.events.Reset(dialect.KServeGRPC)
	for _, next := range responses {
		s := route.find(next, inOrder[next.message.ID])
		event := s.addEvent(next.event.Start, next.event.End, next.chunk)
		switch {
		case next.event.Unfinished:
			s.mark(Unfinished, event, "")
		case next.err != nil:
			s.mark(Malformed, event, "it is not an inference response: "+next.err.Error())
		default:
			s.apply(event, r.events.ReadInference(next.message), nil)
			route.delivered(s, next.message, oneEach[next.message.ID])
		}
	}
	return route.conclude()
}

func parseMessage(e *framing.Event, headers tape.Headers, parse func([]byte) (*kserve.Message, error)) (*kserve.Message, error) {
	data := e.Data
	switch {
	case e.Unfinished:
		return new(kserve.Message), nil
	case e.Defect != "":
		return new(kserve.Message), errors.New(e.Defect)
	case e.Compressed:
		var err error
		if data, err = framing.DecompressMessage(headers.Get("grpc-encoding"), data); err != nil {
			return new(kserve.Message), err
		}
	}
	return parse(data)
}

func (route *router) readRequests() {
	x := route.call.Exchange
	var splitter framing.Splitter
	splitter.Reset(framing.GRPC)
	for _, chunk := range append([]tape.Chunk{{Offset: tape.At(0), Data: x.Request.Data}}, x.RequestChunks...) {
		splitter.Write(chunk.Data)
		for e := splitter.Next(); e != nil; e = splitter.Next() {
			request, _ := parseMessage(e, x.Request.Headers, kserve.ParseRequest) // a bad request still gets its answer
			var origin time.Duration
			if route.call.Streamed {
				origin = chunk.Offset.Duration
			}
			route.add(request.ID, origin).Input = request
		}
	}
}

func (route *router) add(id string, origin time.Duration) *Stream {
	call, s := route.call, new(Stream)
	*s = Stream{
		Exchange: call.Exchange, Dialect: call.Dialect, Request: call.Request, Framing: framing.GRPC, Timed: call.Timed,
		Chunks: call.Chunks, Origin: origin, Terminator: NoEvent, ResponseID: id,
	}
	route.streams, route.waiting[id] = append(route.streams, s), append(route.waiting[id], s)
	return s
}

// find picks a message's inference. Requests that share an id, or have none,
// are answered in order if each gets one message or the server marks last
// messages; otherwise a message goes to the latest request before it.
func (route *router) find(next response, inOrder bool) *Stream {
	id := next.message.ID
	waiting := route.waiting[id]
	if len(waiting) == 0 && route.last[id] == nil && len(route.streams) > 0 {
		// The server made up an id, or left it out.
		if latest := route.streams[len(route.streams)-1]; id == "" || len(route.streams) == 1 && latest.Input != nil {
			return latest
		}
	}
	switch {
	case len(waiting) == 0 && route.last[id] != nil:
		return route.last[id]
	case len(waiting) == 0:
		return route.add(id, 0)
	}
	at := route.call.Chunks[next.chunk].Offset
	for !inOrder && len(waiting) > 1 && at.Known && waiting[1].Origin <= at.Duration &&
		(next.message.Final == nil || len(waiting[0].Events) > 0 && !waiting[0].expectsFinal()) {
		waiting = waiting[1:]
	}
	route.waiting[id] = waiting
	return waiting[0]
}

func isLast(m *kserve.Message) bool { return m.Error != "" || m.Final != nil && *m.Final }

func (s *Stream) expectsFinal() bool { return s.Input != nil && s.Input.WantsEmptyFinal }

func (route *router) delivered(s *Stream, message *kserve.Message, oneEach bool) {
	s.Model, s.ResponseID = cmp.Or(s.Model, message.Model), cmp.Or(s.ResponseID, message.ID)
	if oneEach || isLast(message) {
		s.endedAlone = route.call.Streamed
		if waiting := route.waiting[message.ID]; len(waiting) > 0 && waiting[0] == s {
			route.waiting[message.ID], route.last[message.ID] = waiting[1:], s
		}
	}
}

func (route *router) conclude() []*Stream {
	call := route.call
	if len(route.streams) == 0 {
		route.add("", 0)
	}
	chunkEnds := endsOf(call.Chunks) // shared, since a call may have as many inferences as chunks
	for i, s := range route.streams {
		s.Streamed, s.limit, s.chunkEnds = call.Streamed, call.limit, chunkEnds
		if s.Input != nil {
			s.Model = cmp.Or(s.Model, s.Input.Model)
		}
		if call.Streamed {
			s.Inference = new(i)
		}
		// The head and the end belong to the call. They are an inference's only while it is alone.
		s.endedAlone = s.endedAlone || call.Streamed && s.Finished()
		if i == 0 && call.Head.Known && call.Head.Duration >= s.Origin {
			s.Head = tape.At(call.Head.Duration - s.Origin)
		}
		switch last := len(s.Events) - 1; {
		case call.Streamed && last >= 0 && s.Timed:
			// A client may keep its stream open long after the last answer.
			s.End = tape.At(s.Events[last].At)
		case call.End.Known && len(route.streams) == 1:
			s.End = tape.At(call.End.Duration - s.Origin)
		}
		s.conclude()
		if s.Result == OK && s.Input != nil && (len(s.Events) == 0 || s.expectsFinal() && !s.endedAlone && call.Streamed) {
			s.Truncated = "the call ends before the inference's last response"
			s.Result, s.Error = Failed, s.Truncated
		}
	}
	return route.streams
}
