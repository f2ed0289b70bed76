package stats

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// fineBits puts the middle of a bucket within 0.05% of all that it holds.
const fineBits = 10

// A Histogram counts finite samples in buckets whose width is in proportion to
// their size. A bucket is a float's exponent and the first bits of its fraction.
// The zero value is empty.
type Histogram struct {
	// Bits, if set, is how many bits of the fraction are kept, in place of ten.
	// It must not change once there are samples.
	Bits int

	n, zeros           int64
	negative, positive buckets
}

// buckets counts magnitudes. An octave is the buckets of one exponent, and is made when it is first needed.
type buckets struct {
	firstExponent int
	octaves       [][]int64
}

const fractionBits = 52

func (h *Histogram) bits() int { return cmp.Or(h.Bits, fineBits) }

// N returns the number of samples.
func (h *Histogram) N() int64 { return h.n }

// Zeros returns how many samples were 0, which no bucket holds.
func (h *Histogram) Zeros() int64 { return h.zeros }

// Add takes in samples.
func (h *Histogram) Add(samples ...float64) {
	bits := h.bits()
	for _, x := range samples {
		// Nearly every sample is positive and in an octave that is already there.
		bucket := bucketOf(x, bits)
		counts := h.positive.find(bucket >> bits)
		if x > 0 && counts != nil {
			counts[bucket&(1<<bits-1)]++
		} else {
			*h.counter(x, bits)++
		}
	}
	h.n += int64(len(samples))
}

// AddRepeated takes in one sample many times.
func (h *Histogram) AddRepeated(sample float64, times int64) {
	*h.counter(sample, h.bits()) += times
	h.n += times
}

func (h *Histogram) counter(x float64, bits int) *int64 {
	if x == 0 {
		return &h.zeros
	}
	side := &h.positive
	if x < 0 {
		side = &h.negative
	}
	bucket := bucketOf(math.Abs(x), bits)
	return &side.octave(bucket>>bits, bits)[bucket&(1<<bits-1)]
}

func bucketOf(magnitude float64, bits int) int {
	return int(math.Float64bits(magnitude) >> (fractionBits - bits))
}

// find returns the octave of an exponent, or nil if it has not been made.
func (b *buckets) find(exponent int) []int64 {
	i := exponent - b.firstExponent
	if i < 0 || i >= len(b.octaves) {
		return nil
	}
	return b.octaves[i]
}

// octave finds or makes the octave of an exponent.
func (b *buckets) octave(exponent, bits int) []int64 {
	found := b.find(exponent)
	if found != nil {
		return found
	}
	i := exponent - b.firstExponent
	switch {
	case b.octaves == nil:
		b.firstExponent = exponent
		b.octaves = make([][]int64, 1)
	case i < 0:
		b.firstExponent = exponent
		b.octaves = slices.Concat(make([][]int64, -i), b.octaves)
	case i >= len(b.octaves):
		b.octaves = append(b.octaves, make([][]int64, i+1-len(b.octaves))...)
	}
	counts := make([]int64, 1<<bits)
	b.octaves[exponent-b.firstExponent] = counts
	return counts
}

// all yields each bucket that is not empty and its count, from the least magnitude up.
func (b *buckets) all(bits int) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for i, counts := range b.octaves {
			for j, count := range counts {
				if count > 0 && !yield((b.firstExponent+i)<<bits|j, count) {
					return
				}
			}
		}
	}
}

// Positive yields each bucket above 0 that is not empty and its count, in order.
// A bucket's number is the leading bits of the floats in it.
func (h *Histogram) Positive() iter.Seq2[int, int64] { return h.positive.all(h.bits()) }

// Merge takes in the samples of a histogram with the same Bits.
func (h *Histogram) Merge(other *Histogram) {
	h.n += other.n
	h.zeros += other.zeros
	h.negative.merge(&other.negative, h.bits())
	h.positive.merge(&other.positive, h.bits())
}

func (b *buckets) merge(other *buckets, bits int) {
	for bucket, count := range other.all(bits) {
		b.octave(bucket>>bits, bits)[bucket&(1<<bits-1)] += count
	}
}

// Percentile interpolates between ranks, as a [Distribution] does. It needs a sample.
func (h *Histogram) Percentile(percent float64) float64 {
	below, fraction := math.Modf(percent / 100 * float64(h.n-1))
	low := h.at(int64(below))
	high := h.at(min(int64(below)+1, h.n-1))
	return low + (high-low)*fraction
}

// at returns the middle of the bucket that holds the sample of that rank.
func (h *Histogram) at(rank int64) float64 {
	var negatives int64
	for _, count := range h.negative.all(h.bits()) {
		negatives += count
	}
	switch {
	case rank < negatives:
		return -h.negative.magnitudeAt(negatives-1-rank, h.bits())
	case rank < negatives+h.zeros:
		return 0
	default:
		return h.positive.magnitudeAt(rank-negatives-h.zeros, h.bits())
	}
}

func (b *buckets) magnitudeAt(rank int64, bits int) float64 {
	dropped := fractionBits - bits
	for bucket, count := range b.all(bits) {
		if rank < count {
			return math.Float64frombits(uint64(bucket)<<dropped | 1<<(dropped-1))
		}
		rank -= count
	}
	return math.Inf(1)
}
