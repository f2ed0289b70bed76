package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// An Estimate is a statistic of a whole sample, and the same statistic of each
// of its parts. The parts must be nearly independent; the samples within one need not be.
type Estimate struct {
	Value float64
	Parts []float64
}

// Interval returns a confidence interval for b's value less a's, by Welch's t
// over the parts. It needs two parts a side. Positive values are compared by
// their logarithms, since latencies are skewed and vary in proportion to their size.
func Interval(a, b Estimate, confidence float64) (low, high float64, ok bool) {
	if len(a.Parts) < 2 || len(b.Parts) < 2 {
		return 0, 0, false
	}
	scale := func(x float64) float64 { return x }
	positive := min(a.Value, b.Value, slices.Min(a.Parts), slices.Min(b.Parts)) > 0
	if positive {
		scale = math.Log
	}
	va, vb := a.variance(scale), b.variance(scale)
	margin := 0.0
	if sum := va + vb; sum > 0 {
		freedom := 1 / (va/sum*va/sum/float64(len(a.Parts)-1) + vb/sum*vb/sum/float64(len(b.Parts)-1))
		margin = math.Sqrt(sum) * distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1+confidence)/2)
	}
	low, high = b.Value-margin, b.Value+margin
	if positive {
		low, high = b.Value*math.Exp(-margin), b.Value*math.Exp(margin)
	}
	return low - a.Value, high - a.Value, !math.IsInf(high, 0) && !math.IsNaN(high)
}

// variance is that of the value. Measuring the parts against the value, and not
// against their own mean, widens it where they are too small for a percentile.
func (e Estimate) variance(scale func(float64) float64) float64 {
	var squares float64
	for _, part := range e.Parts {
		distance := scale(part) - scale(e.Value)
		squares += distance * distance
	}
	return squares / float64(len(e.Parts)*(len(e.Parts)-1))
}

// ShareInterval returns Newcombe's confidence interval for share b less share a,
// each from 0 to 1 and of that many independent trials.
func ShareInterval(a float64, trialsA int64, b float64, trialsB int64, confidence float64) (low, high float64) {
	z := distuv.UnitNormal.Quantile((1 + confidence) / 2)
	lowA, highA := wilson(a, float64(trialsA), z)
	lowB, highB := wilson(b, float64(trialsB), z)
	return b - a - math.Hypot(b-lowB, highA-a), b - a + math.Hypot(highB-b, a-lowA)
}

func wilson(share, trials, z float64) (low, high float64) {
	middle := share*trials + z*z/2
	margin := z * math.Sqrt(share*(1-share)*trials+z*z/4)
	return (middle - margin) / (trials + z*z), (middle + margin) / (trials + z*z)
}

// LeastRise returns a lower bound on value less a's, supposing that value comes from
// a run that varies as a does. A burst in that run does not widen it, as it does [Interval].
func LeastRise(a Estimate, value, confidence float64) (low float64, ok bool) {
	if len(a.Parts) < 2 {
		return 0, false
	}
	t := distuv.StudentsT{Sigma: 1, Nu: float64(len(a.Parts) - 1)}.Quantile((1 + confidence) / 2)
	if min(a.Value, value, slices.Min(a.Parts)) > 0 {
		margin := t * math.Sqrt(2*a.variance(math.Log))
		return value*math.Exp(-margin) - a.Value, true
	}
	margin := t * math.Sqrt(2*a.variance(func(x float64) float64 { return x }))
	return value - margin - a.Value, true
}
