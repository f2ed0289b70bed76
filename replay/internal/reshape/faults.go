package reshape

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// faults are the changes that a faulty server makes.
var faults = []change{
	{name: "cumulative", alter: cumulative},
	{name: "error", end: endWithError},
	{name: "cut", end: cut},
}

// cumulative makes each piece repeat those before it.
func cumulative(events iter.Seq[Event], _ framing.Kind, _ *rand.Rand) iter.Seq[Event] {
	soFar := map[dialect.Channel][]byte{}
	return eachEvent(events, func(e *Event) {
		var edits []Edit
		for _, p := range e.Pieces {
			edits = append(edits, Edit{p.Start, p.Start, soFar[p.Channel]})
			soFar[p.Channel] = append(soFar[p.Channel], e.Text(p)...)
		}
		e.Edit(edits...)
	})
}

// stopEarly returns the events up to a random one in the middle half of the
// output. It reports false if there is no place to stop.
func stopEarly(r Response, random *rand.Rand) (Response, bool) {
	var outputs []int
	for i, e := range r.Events {
		if e.Role == Output || r.Framing == framing.GRPC {
			outputs = append(outputs, i)
		}
	}
	if len(outputs) == 0 {
		return r, len(r.Events) == 1
	}
	last := outputs[len(outputs)/4+random.IntN(len(outputs)/2+1)]
	r.Events = slices.Clone(r.Events[:last+1])
	r.Head.End.Offset = r.Events[last].Offset
	r.Head.End.Trailers = nil
	if r.Framing == framing.WebSocket { // what the client sent later is not to be waited for
		isLater := func(c tape.Chunk) bool { return c.Offset.Duration > r.Head.End.Offset.Duration }
		r.Head.RequestChunks = slices.DeleteFunc(slices.Clone(r.Head.RequestChunks), isLater)
	}
	return r, true
}

// cut breaks the connection inside an event.
func cut(r Response, random *rand.Rand) Response {
	r, ok := stopEarly(r, random)
	if !ok {
		return r
	}
	r.Head.End.Outcome = tape.UpstreamError
	r.Head.End.Error = "unexpected EOF"
	return r.Map(func(i int, e *Event) {
		if i == len(r.Events)-1 {
			e.Pieces = nil
			if e.message != nil {
				e.message = &socketMessage{opcode: e.message.opcode, isCut: true}
			}
			e.Edit(Edit{Start: len(e.Raw) / 2, End: len(e.Raw)})
		}
	})
}

// endWithError ends the stream early with the error event of its dialect.
func endWithError(r Response, random *rand.Rand) Response {
	if !slices.Contains([]framing.Kind{framing.SSE, framing.JSON, framing.WebSocket}, r.Framing) || len(r.Events) < 2 {
		return r
	}
	r, ok := stopEarly(r, random)
	if !ok {
		return r
	}
	const message = "tokentape made this error"
	event := Event{Offset: r.Head.End.Offset, Role: Failure}
	switch r.Framing {
	case framing.SSE:
		event.Raw = []byte(r.Dialect.ErrorEvent(message))
	case framing.WebSocket:
		event.Raw = ws.NewCloseFrameBody(ws.StatusInternalServerError, message)
		event.message = &socketMessage{opcode: ws.OpClose}
	default:
		event.Raw = []byte(`{"error":"` + message + `"}` + "\n")
	}
	r.Head.End.Outcome = tape.Complete
	r.Events = append(r.Events, event)
	return r
}
