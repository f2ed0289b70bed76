package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSurvivalPassesWeightToLongerWaits(t *testing.T) {
	// The one that left at 2 counts for those at 3 and beyond, so each of these weighs 3/8.
	s := NewSurvival([]Observation{{9, true}, {3, false}, {2, true}, {1, false}})
	if value, atLeast := s.Percentile(50); value != 3 || atLeast {
		t.Errorf("the median is %v, %v", value, atLeast)
	}
	if value, atLeast := s.Percentile(70); value != 9 || !atLeast {
		t.Errorf("p70 is %v, %v", value, atLeast)
	}
	if value, atLeast := s.Mean(); value != 1.0/4+3*3.0/8+9*3.0/8 || !atLeast {
		t.Errorf("the mean is %v, %v", value, atLeast)
	}
}

func TestSurvivalRecoversWhatImpatienceHides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var observations []Observation
	for range 20_000 {
		latency, patience := random.ExpFloat64(), 2*random.ExpFloat64()
		observations = append(observations, Observation{min(latency, patience), patience < latency})
	}
	if got, _ := NewSurvival(observations).Percentile(90); math.Abs(got/math.Log(10)-1) > 0.05 {
		t.Errorf("p90 is %v, want %v", got, math.Log(10))
	}
}
