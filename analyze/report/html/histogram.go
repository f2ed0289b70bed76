package html

import (
	"encoding/json"
	"math"

	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// drawnBits puts the middle of a bucket within 1.6% of all that it holds. That
// is enough to draw. bucketStart in assets/speed.js counts on it.
const drawnBits = 5

// shortest is a microsecond. Less than that is zero, as between events of one chunk.
const shortest = 0.001

// A histogram is a coarse [stats.Histogram] of milliseconds, in the form that the page reads.
type histogram struct{ counts stats.Histogram }

func (h *histogram) addKnown(ms *float64) {
	if ms != nil {
		h.add(*ms)
	}
}

func (h *histogram) add(ms float64) {
	if ms < shortest {
		ms = 0
	}
	h.counts.Bits = drawnBits
	h.counts.Add(ms)
}

func (h *histogram) merge(other *histogram) {
	h.counts.Bits = drawnBits
	h.counts.Merge(&other.counts)
}

// percentile is nil if there are no samples.
func (h *histogram) percentile(percent float64) *float64 {
	if h.counts.N() == 0 {
		return nil
	}
	return new(rounded(h.counts.Percentile(percent)))
}

// MarshalJSON gives the counts of consecutive buckets, from the first that has any.
func (h histogram) MarshalJSON() ([]byte, error) {
	data := struct {
		N      int64   `json:"n"`
		Zeros  int64   `json:"zeros"`
		First  int     `json:"first"`
		Counts []int64 `json:"counts,omitempty"`
	}{N: h.counts.N(), Zeros: h.counts.Zeros()}
	for bucket, count := range h.counts.Positive() {
		if data.Counts == nil {
			data.First = bucket
		}
		empty := make([]int64, bucket-data.First-len(data.Counts))
		data.Counts = append(append(data.Counts, empty...), count)
	}
	return json.Marshal(data)
}

// rounded keeps three decimals, which is a microsecond of a time and spares the page a dozen digits.
func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

func roundedKnown(x *float64) *float64 {
	if x == nil {
		return nil
	}
	return new(rounded(*x))
}
