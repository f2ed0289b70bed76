package analyze

import (
	"math"
	"slices"
)

// Concurrency is how many requests were in flight at once, whatever their result.
type Concurrency struct {
	Mean *float64 `json:"mean"`
	// Peak is nil if the input is both very long and far out of time order.
	Peak *int64 `json:"peak"`
}

// inFlight finds the peak by sweeping over starts and ends in time order. When it
// holds more than limit requests, it sweeps over the earlier half and forgets them.
// The peak is then still exact, unless a later request starts among those.
type inFlight struct {
	limit        int
	starts, ends []int64

	level, peak int64
	// sweptUntil is the last start that has been swept over and forgotten.
	sweptUntil *int64
	outOfOrder bool

	window window
	busyMS float64
}

func (f *inFlight) add(r *Request) {
	if r.StartUnixNS == nil || r.E2E == nil {
		f.window.incomplete = f.window.incomplete || r.Result == OK
		return
	}
	start := *r.StartUnixNS
	end := start + int64(math.Round(max(*r.E2E, 0)*1e6))
	f.window.cover(start, end)
	f.busyMS += *r.E2E

	if f.sweptUntil != nil && start < *f.sweptUntil {
		f.outOfOrder = true
	}
	if f.outOfOrder {
		f.starts, f.ends = nil, nil
		return
	}
	f.starts = append(f.starts, start)
	f.ends = append(f.ends, end)
	if len(f.starts) > f.limit {
		f.sweep(len(f.starts) / 2)
	}
}

// sweep goes over the first n starts. A request that ends as another starts does not overlap it.
func (f *inFlight) sweep(n int) {
	slices.Sort(f.starts)
	slices.Sort(f.ends)
	ended := 0
	for _, start := range f.starts[:n] {
		for ended < len(f.ends) && f.ends[ended] <= start {
			ended++
			f.level--
		}
		f.level++
		f.peak = max(f.peak, f.level)
	}
	if n > 0 {
		f.sweptUntil = new(f.starts[n-1])
	}
	f.starts = slices.Delete(f.starts, 0, n)
	f.ends = slices.Delete(f.ends, 0, ended)
}

func (f *inFlight) concurrency() Concurrency {
	seconds := f.window.seconds()
	if seconds == nil {
		return Concurrency{}
	}
	c := Concurrency{Mean: new(f.busyMS / 1000 / *seconds)}
	if !f.outOfOrder {
		// A copy is swept, so that earlier requests can still be added afterwards.
		rest := *f
		rest.starts = slices.Clone(f.starts)
		rest.ends = slices.Clone(f.ends)
		rest.sweep(len(rest.starts))
		c.Peak = new(rest.peak)
	}
	return c
}
