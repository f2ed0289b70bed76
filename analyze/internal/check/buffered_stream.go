package check

import (
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
)

var bufferedStream = &Check{
	ID:      "buffered-stream",
	Level:   Warning,
	Summary: "events are held back, and arrive in clumps",
	Explanation: "Of 20 or more output events, four fifths arrive in clumps: 16 or more at once after 200 ms of silence, or " +
		"4 or more in a block that stops in the middle of an event. Or 8 or more arrive in under half of the time that the " +
		"server says it took to decode them, and 100 ms less. The times then measure a buffer, not the model. Small " +
		"bursts from speculative decoding, an even flow after a slow first token, and silences under a second from a " +
		"server that says it decoded in under 50 ms do not count.",
	Blame: between,
	Remedy: "Turn off response buffering and compression on the way (nginx: proxy_buffering off, or the header " +
		"X-Accel-Buffering: no).",
	Run: func(s *stream.Stream) *Evidence {
		if !s.Timed || !s.Streamed || len(s.Outputs) < 8 || isHeldByClient(s) {
			return nil
		}
		if evidence := findClumps(s); evidence != nil {
			return evidence
		}
		return findOutputFasterThanDecoding(s)
	},
}

// A clump is output whose reads came less than clumpGap apart.
type clump struct {
	firstEvent, lastEvent int
	events, reads         int
	silence, duration     time.Duration
}

const clumpGap = 2 * time.Millisecond

// isBurst reports many events at once after a silence. A server that is simply fast sends them in reads of their own.
func (c clump) isBurst(leastSilence time.Duration) bool {
	atOnce := c.events >= 4*c.reads || c.duration < time.Duration(c.events)*50*time.Microsecond
	return c.events >= 16 && c.silence >= leastSilence && atOnce
}

// isBlock reports a pause in the middle of an event. A server writes whole events, so it is a full buffer that ends there.
func (c clump) isBlock(s *stream.Stream) bool {
	if c.events < 4 {
		return false
	}
	pause := s.Events[c.lastEvent].At + clumpGap
	for next := c.lastEvent + 1; next < len(s.Events); next++ {
		if s.Events[next].At >= pause {
			return s.FirstByteAt(next) < pause
		}
	}
	return false
}

// mayHaveClumps spares a healthy stream the search: it looks at one output in eight.
func mayHaveClumps(s *stream.Stream) bool {
	if 2*len(s.Chunks) <= len(s.Outputs) {
		return true
	}
	const stride = 8
	for i := 3; i < len(s.Outputs); i += stride {
		if s.Events[s.Outputs[i].Event].At-s.Events[s.Outputs[i-3].Event].At < clumpGap {
			return true
		}
	}
	return false
}

func clumpsOf(s *stream.Stream) []clump {
	var clumps []clump
	previous := stream.Event{Chunk: -1}
	for _, o := range s.Outputs {
		event := int(o.Event)
		if len(clumps) > 0 && clumps[len(clumps)-1].lastEvent == event {
			continue
		}
		e := s.Events[event]
		gap := e.At - previous.At
		if len(clumps) == 0 || gap >= clumpGap {
			clumps = append(clumps, clump{firstEvent: event, silence: gap})
		}
		current := &clumps[len(clumps)-1]
		current.lastEvent = event
		current.duration = e.At - s.Events[current.firstEvent].At
		current.events++
		if e.Chunk != previous.Chunk {
			current.reads++
		}
		previous = e
	}
	return clumps
}

func findClumps(s *stream.Stream) *Evidence {
	const leastEvents = 20
	if len(s.Outputs) < leastEvents || !mayHaveClumps(s) {
		return nil
	}
	// The fastest servers generate a whole reply while one packet is on its way.
	isFast := s.Timings != nil && s.Timings.Decode != nil && *s.Timings.Decode < 50
	leastSilence := 200 * time.Millisecond
	if isFast {
		leastSilence = time.Second
	}
	var example clump
	var events, held int
	// The last clump is what was left in the buffer, and may be of any size.
	clumps := clumpsOf(s)
	previousWasHeld := false
	for i, c := range clumps {
		isRest := previousWasHeld && i == len(clumps)-1
		previousWasHeld = c.isBurst(leastSilence) || !isFast && c.isBlock(s)
		events += c.events
		if !previousWasHeld && !isRest {
			continue
		}
		if held == 0 {
			example = c
		}
		held += c.events
	}
	if events < leastEvents || 5*held < 4*events {
		return nil
	}
	return at(example.firstEvent, "%d of %d output events come in clumps, the first of %d after %.0f ms of silence",
		held, events, example.events, milliseconds(example.silence))
}

// findOutputFasterThanDecoding goes by the server's own clock: output cannot arrive faster than it was made, unless it was held.
func findOutputFasterThanDecoding(s *stream.Stream) *Evidence {
	const leastHeld = 100 // ms
	t := s.Timings
	if t == nil || t.Decode == nil || t.DecodeTokens == nil || len(s.Choices) != 1 || s.HidesReasoning() {
		return nil
	}
	span := milliseconds(s.Events[s.Outputs[len(s.Outputs)-1].Event].At - s.Events[s.Outputs[0].Event].At)
	if *t.Decode < 2*span || *t.Decode < span+leastHeld {
		return nil
	}
	// A claim that does not fit in the request is timing-mismatch, and with few events most tokens may not have been sent.
	lastAt := milliseconds(s.Events[len(s.Events)-1].At)
	pace := s.Pace(true, nil)
	if *t.Decode > lastAt || milliseconds(pace.First) < *t.Decode-span || float64(pace.Events) < 0.8**t.DecodeTokens {
		return nil
	}
	return at(int(s.Outputs[0].Event), "%d output events arrive within %.1f ms, and the server says that it took %.1f ms to decode them",
		pace.Events, span, *t.Decode)
}
