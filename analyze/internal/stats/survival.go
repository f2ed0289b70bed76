package stats

import (
	"cmp"
	"slices"
)

// An Observation is a time, or for a request that ended first, a time that it is known to exceed.
type Observation struct {
	Value    float64
	Censored bool
}

// A Survival is Kaplan and Meier's estimate of a distribution, some of whose
// samples are censored: the weight of each of those passes to the longer ones.
type Survival struct {
	sorted []Observation
}

// NewSurvival sorts the observations in place. There must be at least one.
func NewSurvival(observations []Observation) Survival {
	slices.SortFunc(observations, func(a, b Observation) int {
		switch {
		case a.Value != b.Value || a.Censored == b.Censored:
			return cmp.Compare(a.Value, b.Value)
		case a.Censored:
			return 1 // it was still waiting when the other ended
		default:
			return -1
		}
	})
	return Survival{observations}
}

// Percentile returns the least time by which that share had ended. If too
// many were censored ever to get there, it returns the longest wait, and atLeast is true.
func (s Survival) Percentile(percent float64) (value float64, atLeast bool) {
	const rounding = 1e-9
	waiting := 1.0
	for i, o := range s.sorted {
		if o.Censored {
			continue
		}
		waiting -= waiting / float64(len(s.sorted)-i)
		if waiting <= 1-percent/100+rounding {
			return o.Value, false
		}
	}
	return s.sorted[len(s.sorted)-1].Value, true
}

// Mean counts those that outlasted every known time as ending at the longest wait. If there are any, atLeast is true.
func (s Survival) Mean() (value float64, atLeast bool) {
	waiting := 1.0
	for i, o := range s.sorted {
		if !o.Censored {
			weight := waiting / float64(len(s.sorted)-i)
			value += weight * o.Value
			waiting -= weight
		}
	}
	last := s.sorted[len(s.sorted)-1]
	return value + waiting*last.Value, last.Censored
}
