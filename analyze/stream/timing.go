package stream

import "time"

// Pace is when a generation's output came.
type Pace struct {
	// First and Last are the times of the first and last output.
	First, Last time.Duration
	// Spans is the sum over choices of the time from their first output to their last.
	Spans time.Duration
	// Choices had output, in this many events (an event counts once for each of its choices).
	Choices, Events int
	// OneChunk means that all the output came in a single chunk.
	OneChunk bool
}

// Pace measures the output, with or without reasoning. If gaps is not nil, the
// milliseconds between each two consecutive output events of one choice are appended to it.
func (s *Stream) Pace(withReasoning bool, gaps *[]float64) Pace {
	var pace Pace
	var few [4]int32
	latest := few[:] // for each choice, 1 + its last output event
	if len(s.Choices) > len(few) {
		latest = make([]int32, len(s.Choices))
	}
	var firstChunk int32
	for _, o := range s.Outputs {
		c, e := s.Channels[o.Channel], &s.Events[o.Event]
		before := latest[c.choice] - 1
		if before == o.Event || !withReasoning && c.Type.IsReasoning() {
			continue
		}
		if pace.Events++; pace.Events == 1 {
			pace.First, firstChunk = e.At, e.Chunk
		}
		pace.Last, pace.OneChunk, latest[c.choice] = e.At, e.Chunk == firstChunk, o.Event+1
		if before == NoEvent {
			pace.Choices++
			continue
		}
		d := e.At - s.Events[before].At
		if pace.Spans += d; gaps != nil {
			*gaps = append(*gaps, float64(d)/float64(time.Millisecond))
		}
	}
	return pace
}
