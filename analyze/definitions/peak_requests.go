package definitions

import (
	"math"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

// requestTimes finds the peak of concurrency as vLLM and SGLang do: it is the most
// ok requests that touch one whole second, counted from the first start.
type requestTimes struct {
	starts, ends []int64
	// unknown means that some requests have no times, or that there are too many to hold.
	unknown bool
}

func (t *requestTimes) add(r *analyze.Request, limit int) {
	if t.unknown || r.StartUnixNS == nil || r.E2E == nil || len(t.starts) >= limit {
		*t = requestTimes{unknown: true}
		return
	}
	t.starts = append(t.starts, *r.StartUnixNS)
	t.ends = append(t.ends, *r.StartUnixNS+int64(math.Round(max(*r.E2E, 0)*1e6)))
}

func (t *requestTimes) peak() *int64 {
	if len(t.starts) == 0 {
		return nil
	}
	slices.Sort(t.starts)
	slices.Sort(t.ends)
	secondOf := func(at int64) int64 { return (at - t.starts[0]) / int64(time.Second) }
	peak := 0
	ended := 0
	for i, start := range t.starts {
		for secondOf(t.ends[ended]) < secondOf(start) {
			ended++
		}
		peak = max(peak, i+1-ended)
	}
	return new(int64(peak))
}
