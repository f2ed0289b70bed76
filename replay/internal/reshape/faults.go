package reshape

import (
	"iter"
	"math/rand/v2"
	"slices"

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
			e.Edit(Edit{Start: len(e.Raw) / 2, End: len(e.Raw)})
		}
	})
}

// endWithError ends the stream early with the error event of its dialect.
func endWithError(r Response, random *rand.Rand) Response {
	if r.Framing != framing.SSE && r.Framing != framing.JSON || len(r.Events) < 2 {
		return r
	}
	r, ok := stopEarly(r, random)
	if !ok {
		return r
	}
	const message = "tokentape made this error"
	event := `{"error":"` + message + `"}` + "\n"
	if r.Framing == framing.SSE {
		event = r.Dialect.ErrorEvent(message)
	}
	r.Head.End.Outcome = tape.Complete
	r.Events = append(r.Events, Event{Raw: []byte(event), Offset: r.Head.End.Offset, Role: Failure})
	return r
}
