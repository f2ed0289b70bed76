package html

import (
	"math"
	"slices"
)

// A bucket is a float's exponent and the first five bits of its fraction, so its
// middle is within 1.6% of all that it holds. That is enough to draw.
const droppedBits = 52 - 5

// shortest is a microsecond. Less than that is zero, as between events of one chunk.
const shortest = 0.001

// A histogram counts times in milliseconds.
type histogram struct {
	N     int64 `json:"n"`
	Zeros int64 `json:"zeros"`
	// Counts are those of consecutive buckets, from First.
	First  int     `json:"first"`
	Counts []int64 `json:"counts,omitempty"`
}

func (h *histogram) addKnown(ms *float64) {
	if ms != nil {
		h.add(*ms)
	}
}

func (h *histogram) add(ms float64) {
	if h.N++; ms < shortest {
		h.Zeros++
		return
	}
	*h.bucket(int(math.Float64bits(ms) >> droppedBits))++
}

func (h *histogram) bucket(i int) *int64 {
	switch {
	case len(h.Counts) == 0:
		h.First, h.Counts = i, []int64{0}
	case i < h.First:
		h.First, h.Counts = i, slices.Concat(make([]int64, h.First-i), h.Counts)
	case i >= h.First+len(h.Counts):
		h.Counts = append(h.Counts, make([]int64, i+1-h.First-len(h.Counts))...)
	}
	return &h.Counts[i-h.First]
}

func (h *histogram) merge(other *histogram) {
	h.N, h.Zeros = h.N+other.N, h.Zeros+other.Zeros
	for i, count := range other.Counts {
		*h.bucket(other.First + i) += count
	}
}

// percentile interpolates between ranks as the summary does. It is nil if there are no samples.
func (h *histogram) percentile(percent float64) *float64 {
	if h.N == 0 {
		return nil
	}
	below, fraction := math.Modf(percent / 100 * float64(h.N-1))
	low, high := h.at(int64(below)), h.at(min(int64(below)+1, h.N-1))
	return new(rounded(low + (high-low)*fraction))
}

func (h *histogram) at(rank int64) float64 {
	rank -= h.Zeros
	for i := 0; rank >= 0; i++ {
		if rank -= h.Counts[i]; rank < 0 {
			return math.Float64frombits(uint64(h.First+i)<<droppedBits | 1<<(droppedBits-1))
		}
	}
	return 0
}

// rounded keeps three decimals, which is a microsecond of a time and spares the page a dozen digits.
func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

func roundedKnown(x *float64) *float64 {
	if x == nil {
		return nil
	}
	return new(rounded(*x))
}
