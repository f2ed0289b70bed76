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
	if withReasoning && len(s.Choices) == 1 && len(s.Outputs) > 0 && gaps != nil {
		return s.paceOfOneChoice(gaps)
	}
	var pace Pace
	var onStack [4]int32
	latest := onStack[:] // for each choice, 1 + its last output event
	if len(s.Choices) > len(onStack) {
		latest = make([]int32, len(s.Choices))
	}
	var first, last *Event
	var found []float64
	if gaps != nil {
		found = *gaps
	}
	for _, o := range s.Outputs {
		c := s.Channels[o.Channel]
		previous := latest[c.choice] - 1
		if previous == o.Event || !withReasoning && c.Type.IsReasoning() {
			continue
		}
		latest[c.choice] = o.Event + 1
		e := &s.Events[o.Event]
		if first == nil {
			first = e
		}
		last = e
		pace.Events++
		if previous == NoEvent {
			pace.Choices++
			continue
		}
		gap := e.At - s.Events[previous].At
		pace.Spans += gap
		if gaps != nil {
			found = append(found, milliseconds(gap))
		}
	}
	if gaps != nil {
		*gaps = found
	}
	if first != nil {
		pace.First = first.At
		pace.Last = last.At
		pace.OneChunk = first.Chunk == last.Chunk
	}
	return pace
}

// paceOfOneChoice is Pace for the usual stream, where every output counts and none needs a test.
func (s *Stream) paceOfOneChoice(gaps *[]float64) Pace {
	events := s.Events
	found := *gaps
	first := s.Outputs[0].Event
	last := first
	for _, o := range s.Outputs {
		if o.Event != last {
			found = append(found, milliseconds(events[o.Event].At-events[last].At))
			last = o.Event
		}
	}
	pace := Pace{
		First:    events[first].At,
		Last:     events[last].At,
		Spans:    events[last].At - events[first].At,
		Choices:  1,
		Events:   1 + len(found) - len(*gaps),
		OneChunk: events[first].Chunk == events[last].Chunk,
	}
	*gaps = found
	return pace
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
