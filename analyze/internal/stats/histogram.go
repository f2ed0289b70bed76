package stats

import "math"

// A bucket is a float's sign, its exponent and the first ten bits of its
// fraction, so the middle of a bucket is within 2^-11 of all that it holds.
const (
	bucketBits  = 10
	droppedBits = 52 - bucketBits
	octaves     = 1 << 12
)

type octave [1 << bucketBits]int64

// A histogram counts samples by bucket, in order of value.
type histogram [octaves]*octave

// orderedBits maps floats to integers of the same order.
func orderedBits(x float64) uint64 {
	bits := math.Float64bits(x)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func fromOrderedBits(bits uint64) float64 {
	return math.Float64frombits(bits ^ (uint64(int64(^bits)>>63) | 1<<63))
}

func (h *histogram) octave(i uint64) *octave {
	if h[i] == nil {
		h[i] = new(octave)
	}
	return h[i]
}

func (h *histogram) add(samples []float64) {
	for _, x := range samples {
		*h.count(x)++
	}
}

func (h *histogram) count(x float64) *int64 {
	bucket := orderedBits(x) >> droppedBits
	return &h.octave(bucket >> bucketBits)[bucket%(1<<bucketBits)]
}

func (h *histogram) merge(other *histogram) {
	if other == nil {
		return
	}
	for i, counts := range other {
		if counts != nil {
			into := h.octave(uint64(i))
			for j, count := range counts {
				into[j] += count
			}
		}
	}
}

// at returns the middle of the bucket that holds the sample of that rank.
func (h *histogram) at(rank int64) float64 {
	for i, counts := range h {
		if counts == nil {
			continue
		}
		for j, count := range counts {
			if rank -= count; rank < 0 {
				middle := fromOrderedBits(uint64(i<<bucketBits|j)<<droppedBits | 1<<(droppedBits-1))
				if math.Abs(middle) < 1e-300 {
					return 0 // a gap of 0 is common, and must stay 0
				}
				return middle
			}
		}
	}
	return math.Inf(1)
}
