package check

import (
	"time"

	"github.com/tokentape/tokentape/analyze/stream"
)

var bufferedStream = &Check{
	ID:      "buffered-stream",
	Level:   Warning,
	Summary: "events arrive in clumps after long silences",
	Explanation: "Of 20 or more output events, four fifths arrive in clumps of 16 or more, each after a second or more of " +
		"silence. The times then measure a buffer, not the model. Small bursts from speculative decoding, and an " +
		"even flow after a slow first token, do not count.",
	Blame: between,
	Remedy: "Turn off response buffering and compression on the way (nginx: proxy_buffering off, or the header " +
		"X-Accel-Buffering: no).",
	Run: findBuffering,
}

// A clump is output whose reads came less than clumpGap apart.
type clump struct {
	first             int // event
	events, reads     int
	silence, duration time.Duration
}

const clumpGap = 2 * time.Millisecond

// isBuffered leaves out a server that is simply fast, whose events come in reads of their own.
func (c clump) isBuffered() bool {
	return c.events >= 16 && c.silence >= time.Second &&
		(c.events >= 4*c.reads || c.duration < time.Duration(c.events)*50*time.Microsecond)
}

// hasLongSilence spares most streams the search for clumps.
func hasLongSilence(s *stream.Stream) bool {
	var last time.Duration
	for _, o := range s.Outputs {
		at := s.Events[o.Event].At
		if at-last >= time.Second {
			return true
		}
		last = at
	}
	return false
}

func findBuffering(s *stream.Stream) *Evidence {
	if !s.Timed || !s.Streamed || len(s.Outputs) < 20 || !hasLongSilence(s) || isHeldByClient(s) {
		return nil
	}
	var current, example clump
	var events, buffered int
	endClump := func() {
		if events += current.events; current.isBuffered() {
			if buffered += current.events; example.events == 0 {
				example = current
			}
		}
	}
	before, last := int32(stream.NoEvent), stream.Event{Chunk: -1}
	for _, o := range s.Outputs {
		if o.Event == before {
			continue
		}
		e := s.Events[o.Event]
		if gap := e.At - last.At; gap >= clumpGap || before == stream.NoEvent {
			endClump()
			current = clump{first: int(o.Event), silence: gap}
		} else {
			current.duration += gap
		}
		if current.events++; e.Chunk != last.Chunk {
			current.reads++
		}
		before, last = o.Event, e
	}
	if endClump(); events < 20 || 5*buffered < 4*events {
		return nil
	}
	return at(example.first, "%d of %d output events come in clumps, the first of %d after %.1f s of silence",
		buffered, events, example.events, example.silence.Seconds())
}
