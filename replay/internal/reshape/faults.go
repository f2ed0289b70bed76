package reshape

import (
	"math/rand/v2"
	"slices"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// Faults are the changes that a faulty server makes.
var Faults = []Change{
	{"cumulative", cumulative},
	{"error", failInside},
	{"cut", cut},
}

// cumulative makes each piece repeat those before it.
func cumulative(s Stream, _ *rand.Rand) Stream {
	meanings, soFar := s.Meanings(), map[dialect.Channel][]byte{}
	return s.Map(func(i int, e *Event) {
		growth := 0
		for _, p := range meanings[i].Pieces {
			before := soFar[p.Channel]
			soFar[p.Channel] = append(before, s.Events[i].Raw[p.Start:p.End]...)
			e.Replace(p.Start+growth, p.Start+growth, before)
			growth += len(before)
		}
	})
}

// interrupt returns the events up to a random one in the output, or false if there are none.
func interrupt(s Stream, random *rand.Rand) (Stream, bool) {
	var places []int
	for i, m := range s.Meanings() {
		if m.Role == Output || s.Framing == framing.GRPC {
			places = append(places, i)
		}
	}
	if len(places) == 0 {
		return s, len(s.Events) == 1
	}
	s.Events = slices.Clone(s.Events[:1+places[len(places)/4+random.IntN(len(places)/2+1)]])
	s.Head.End.Offset, s.Head.End.Trailers = s.Events[len(s.Events)-1].Offset, nil
	return s, true
}

// cut breaks the connection inside an event.
func cut(s Stream, random *rand.Rand) Stream {
	s, ok := interrupt(s, random)
	if !ok {
		return s
	}
	s.Head.End.Outcome, s.Head.End.Error = tape.UpstreamError, "unexpected EOF"
	return s.Map(func(i int, e *Event) {
		if i == len(s.Events)-1 {
			e.Replace(len(e.Raw)/2, len(e.Raw), nil)
		}
	})
}

// failInside ends the stream early with the error event of its dialect.
func failInside(s Stream, random *rand.Rand) Stream {
	if s.Framing != framing.SSE && s.Framing != framing.JSON || len(s.Events) < 2 {
		return s
	}
	s, ok := interrupt(s, random)
	if ok {
		s.Head.End.Outcome = tape.Complete
		s.Events = append(s.Events, Event{Raw: []byte(errorEvent(s)), Offset: s.Head.End.Offset})
	}
	return s
}

func errorEvent(s Stream) string {
	const message = "tokentape made this error"
	if s.Framing == framing.JSON {
		return `{"error":"` + message + `"}` + "\n"
	}
	return s.Dialect().ErrorEvent(message)
}
