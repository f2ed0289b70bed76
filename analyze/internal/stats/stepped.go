package stats

import "slices"

// steppedPercentiles returns, for each percentile, the least sample at which the
// running sum of the samples' shares reaches it. The sum is in floating point, as
// in guidellm, where ten twentieths fall just short of a half.
func steppedPercentiles(samples, percents []float64) []float64 {
	slices.Sort(samples)
	values := make([]float64, len(percents))
	for i, percent := range percents {
		sum := 0.0
		for first := 0; first < len(samples); {
			end := first + 1
			for end < len(samples) && samples[end] == samples[first] {
				end++
			}
			values[i] = samples[first]
			sum += float64(end-first) / float64(len(samples))
			if sum >= percent/100 {
				break
			}
			first = end
		}
	}
	return values
}
