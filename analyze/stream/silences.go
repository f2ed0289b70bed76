package stream

import (
	"cmp"
	"slices"
	"time"
)

// A Silence is a stretch of a generation with no output.
type Silence struct{ From, To time.Duration }

func (s Silence) length() time.Duration { return s.To - s.From }

// Silences returns, in order, those after the first output that a reader would notice: at least a quarter
// of a second and twenty times the usual gap, or five seconds in any case. The last may run up to the end.
func (s *Stream) Silences() []Silence {
	const (
		shortest, longEnough = time.Second / 4, 5 * time.Second
		timesUsual           = 20
		// most keeps the longest, if a stream has more than could be told apart in a drawing.
		most = 200
	)
	if !s.Timed || len(s.Outputs) == 0 {
		return nil
	}
	var gaps []Silence
	before := s.Events[s.Outputs[0].Event].At
	for _, output := range s.Outputs {
		if at := s.Events[output.Event].At; at > before {
			gaps = append(gaps, Silence{before, at})
			before = at
		}
	}
	if s.End.Duration > before {
		gaps = append(gaps, Silence{before, s.End.Duration})
	}
	if len(gaps) == 0 {
		return nil
	}
	slices.SortStableFunc(gaps, func(a, b Silence) int { return cmp.Compare(b.length(), a.length()) })
	noticeable := min(max(shortest, timesUsual*gaps[len(gaps)/2].length()), longEnough)
	var silences []Silence
	for _, gap := range gaps[:min(len(gaps), most)] {
		if gap.length() >= noticeable {
			silences = append(silences, gap)
		}
	}
	slices.SortFunc(silences, func(a, b Silence) int { return cmp.Compare(a.From, b.From) })
	return silences
}
