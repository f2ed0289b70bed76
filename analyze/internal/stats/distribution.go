// Package stats describes samples in bounded memory.
package stats

import (
	"cmp"
	"math"
	"slices"
)

// ExactLimit is the number of samples up to which percentiles are exact.
const ExactLimit = 1_000_000

// A Distribution collects finite samples. It keeps them up to ExactLimit, and
// beyond that a histogram whose percentiles are within 0.05%. The zero value is empty.
type Distribution struct {
	// Limit, if set, stands in for ExactLimit. It may be lowered at any time.
	Limit int
	// Stepped makes a percentile the least sample that at least that share does not exceed.
	Stepped bool

	n        int64
	mean     float64
	squares  float64 // of the distances from the mean
	min, max float64

	samples   []float64
	histogram *Histogram
}

// Add takes in samples.
func (d *Distribution) Add(samples ...float64) {
	if len(samples) == 0 {
		return
	}
	sum, least, most := 0.0, samples[0], samples[0]
	for _, x := range samples {
		sum += x
		if x < least {
			least = x
		} else if x > most {
			most = x
		}
	}
	mean := sum / float64(len(samples))
	squares := 0.0
	for _, x := range samples {
		squares += (x - mean) * (x - mean)
	}
	d.Merge(&Distribution{n: int64(len(samples)), mean: mean, squares: squares, min: least, max: most, samples: samples})
}

// AddRepeated takes in a sample that has a weight.
func (d *Distribution) AddRepeated(sample float64, weight int64) {
	batch := Distribution{n: min(max(weight, 0), math.MaxUint32), mean: sample, min: sample, max: sample}
	if batch.n <= ExactLimit {
		batch.samples = slices.Repeat([]float64{sample}, int(batch.n))
	} else {
		batch.histogram = new(Histogram)
		batch.histogram.AddRepeated(sample, batch.n)
	}
	d.Merge(&batch)
}

// Merge takes in all the samples of another distribution.
func (d *Distribution) Merge(other *Distribution) {
	if other.n == 0 {
		return
	}
	if d.n == 0 {
		d.min, d.max = other.min, other.max
	}
	// Chan, Golub and LeVeque's update, which stays accurate when the spread is small beside the mean.
	n := d.n + other.n
	shift := other.mean - d.mean
	share := float64(other.n) / float64(n)
	d.squares += other.squares + shift*shift*float64(d.n)*share
	d.n = n
	d.mean += shift * share
	d.min = min(d.min, other.min)
	d.max = max(d.max, other.max)

	if limit := cmp.Or(d.Limit, ExactLimit); n <= int64(limit) && d.histogram == nil && other.histogram == nil {
		d.reserve(int(n), limit)
		d.samples = append(d.samples, other.samples...)
		return
	}
	if d.histogram == nil {
		d.histogram = new(Histogram)
		d.histogram.Add(d.samples...)
		d.samples = nil
	}
	d.histogram.Add(other.samples...)
	if other.histogram != nil {
		d.histogram.Merge(other.histogram)
	}
}

// reserve makes room for n samples in all. It takes few steps, as append's
// many would leave four times the samples' size in garbage.
func (d *Distribution) reserve(n, limit int) {
	if n <= cap(d.samples) {
		return
	}
	room := 2 * n
	if room > limit/8 {
		room = limit
	}
	d.samples = append(make([]float64, 0, room), d.samples...)
}

// N returns the number of samples. The methods below need at least one.
func (d *Distribution) N() int64 { return d.n }

// Mean returns the arithmetic mean.
func (d *Distribution) Mean() float64 { return d.mean }

// Std returns the population's standard deviation.
func (d *Distribution) Std() float64 { return math.Sqrt(d.squares / float64(d.n)) }

// Min returns the least sample.
func (d *Distribution) Min() float64 { return d.min }

// Max returns the greatest sample.
func (d *Distribution) Max() float64 { return d.max }

// Percentiles returns the given percentiles, from 0 to 100, interpolated
// between neighbouring samples as numpy does by default.
func (d *Distribution) Percentiles(percents ...float64) []float64 {
	if d.Stepped && d.histogram == nil {
		return steppedPercentiles(d.samples, percents)
	}
	var ranks []int64
	for _, percent := range percents {
		below := int64(d.rank(percent))
		ranks = append(ranks, below, min(below+1, d.n-1))
	}
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)

	at := make(map[int64]float64, len(ranks))
	placed := 0
	for _, rank := range ranks {
		if d.histogram != nil {
			at[rank] = min(max(d.histogram.at(rank), d.min), d.max)
			continue
		}
		at[rank] = selectRank(d.samples[placed:], int(rank)-placed)
		placed = int(rank) + 1
	}

	values := make([]float64, len(percents))
	for i, percent := range percents {
		below, fraction := math.Modf(d.rank(percent))
		low, high := at[int64(below)], at[min(int64(below)+1, d.n-1)]
		values[i] = low + (high-low)*fraction
	}
	return values
}

func (d *Distribution) rank(percent float64) float64 {
	if d.Stepped {
		return max(math.Ceil(percent*float64(d.n)/100)-1, 0)
	}
	return percent / 100 * float64(d.n-1)
}

// selectRank moves the sample of that rank to its sorted place, with none
// greater before it and none less after it. That is several times quicker than sorting.
func selectRank(samples []float64, rank int) float64 {
	if rank == 0 {
		least := slices.Index(samples, slices.Min(samples))
		samples[0], samples[least] = samples[least], samples[0]
		return samples[0]
	}
	low, high := 0, len(samples)-1
	for rounds := 0; high-low > 16 && rounds < 64; rounds++ {
		a, b, c := samples[low], samples[(low+high)/2], samples[high]
		pivot := max(min(a, b), min(max(a, b), c))
		i, j := low, high
		for i <= j {
			for samples[i] < pivot {
				i++
			}
			for samples[j] > pivot {
				j--
			}
			if i <= j {
				samples[i], samples[j] = samples[j], samples[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case rank <= j:
			high = j
		case rank >= i:
			low = i
		default:
			return samples[rank]
		}
	}
	slices.Sort(samples[low : high+1])
	return samples[rank]
}
