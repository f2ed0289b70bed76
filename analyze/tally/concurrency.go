package tally

import (
	"math"
	"slices"

	"github.com/tokentape/tokentape/analyze"
)

// Concurrency is how many requests were in flight at once, whatever their result.
type Concurrency struct {
	Mean *float64 `json:"mean"`
	// Peak is nil if the input is both very long and far out of time order.
	Peak *int64 `json:"peak"`
}

// inFlight sweeps over starts and ends. When it holds too many it settles the
// earlier half, which is sound for as long as no later request starts among them.
type inFlight struct {
	limit        int
	starts, ends []int64

	level, peak int64
	settled     *int64
	outOfOrder  bool

	requests    int64
	first, last int64
	busyMS      float64
	// incomplete means that an ok request had no times.
	incomplete bool
}

func (f *inFlight) add(r *analyze.Request) {
	if r.StartUnixNS == nil || r.E2E == nil {
		f.incomplete = f.incomplete || r.Result == analyze.OK
		return
	}
	start, end := *r.StartUnixNS, *r.StartUnixNS+int64(math.Round(max(*r.E2E, 0)*1e6))
	if f.requests++; f.requests == 1 {
		f.first, f.last = start, end
	}
	f.first, f.last, f.busyMS = min(f.first, start), max(f.last, end), f.busyMS+*r.E2E
	if f.outOfOrder = f.outOfOrder || f.settled != nil && start < *f.settled; f.outOfOrder {
		f.starts, f.ends = nil, nil
		return
	}
	if f.starts, f.ends = append(f.starts, start), append(f.ends, end); len(f.starts) > f.limit {
		f.settle(len(f.starts) / 2)
	}
}

// settle sweeps over the first n starts. A request that ends as another starts does not overlap it.
func (f *inFlight) settle(n int) {
	slices.Sort(f.starts)
	slices.Sort(f.ends)
	ended := 0
	for _, start := range f.starts[:n] {
		for ; ended < len(f.ends) && f.ends[ended] <= start; ended++ {
			f.level--
		}
		f.level++
		f.peak = max(f.peak, f.level)
	}
	if n > 0 {
		f.settled = new(f.starts[n-1])
	}
	f.starts, f.ends = slices.Delete(f.starts, 0, n), slices.Delete(f.ends, 0, ended)
}

func (f *inFlight) seconds() *float64 {
	if f.incomplete || f.last <= f.first {
		return nil
	}
	return new(float64(f.last-f.first) / 1e9)
}

func (f *inFlight) concurrency() (c Concurrency) {
	seconds := f.seconds()
	if seconds == nil {
		return c
	}
	if c.Mean = new(f.busyMS / 1000 / *seconds); !f.outOfOrder {
		f.settle(len(f.starts))
		c.Peak = new(f.peak)
	}
	return c
}
