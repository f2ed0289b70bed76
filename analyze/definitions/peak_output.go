package definitions

import (
	"math"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// outputTimes finds the busiest second as vLLM does: it counts the output events
// of ok requests in whole seconds from the first start, which is known only at the end.
type outputTimes struct {
	times []int64
	first int64
	// unknown means that some events have no times, or that there are too many to hold.
	unknown bool
}

func (o *outputTimes) add(r *analyze.Request, limit int) {
	if o.unknown || !timesEachOutput(r) || len(o.times)+len(r.ITL) >= limit {
		o.unknown = true
		o.times = nil
		return
	}
	if len(o.times) == 0 || *r.StartUnixNS < o.first {
		o.first = *r.StartUnixNS
	}
	ms := *r.TTFT
	o.times = append(o.times, *r.StartUnixNS+int64(math.Round(ms*1e6)))
	for _, gap := range r.ITL {
		ms += gap
		o.times = append(o.times, *r.StartUnixNS+int64(math.Round(ms*1e6)))
	}
}

// timesEachOutput is false of a source that has no gaps, and of gaps pooled from choices that ran side by side.
func timesEachOutput(r *analyze.Request) bool {
	if r.StartUnixNS == nil || r.TTFT == nil || r.E2E == nil || r.TPOT != nil && len(r.ITL) == 0 {
		return false
	}
	const rounding = 1e-3
	last := *r.TTFT
	for _, gap := range r.ITL {
		last += gap
	}
	return last <= *r.E2E+rounding
}

func (o *outputTimes) peak() *float64 {
	if len(o.times) == 0 {
		return nil
	}
	bySecond := map[int64]float64{}
	peak := 0.0
	for _, at := range o.times {
		second := (at - o.first) / int64(time.Second)
		bySecond[second]++
		peak = max(peak, bySecond[second])
	}
	return &peak
}
