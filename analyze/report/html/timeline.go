package html

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tokentape/tokentape/analyze"
)

const (
	// Steps start at 1/512 s and double, so that the long ones are whole seconds.
	firstStep = 1000.0 / 512
	maxSteps  = 240
	minSteps  = 24
	// requestsPerStep is about how many it takes for a step's median to mean something.
	requestsPerStep = 30
)

// A timeline divides a run into equal steps, which widen as the run turns out
// longer. Requests may come in any order. Times are milliseconds from origin.
type timeline struct {
	origin      int64 // Unix nanoseconds
	first, last float64
	width       float64
	steps       map[int64]*step
	requests    int64
	hasTokens   bool
}

type step struct {
	// Requests count where they end, as in the summary's throughput.
	ok, failed, cancelled int64
	// tokens is the output of ok requests, spread evenly from each one's first output to its end.
	tokens float64
	// busy is the time that requests spent in the step, added up.
	busy float64
	// Latencies count where their request starts.
	ttft, tpot, e2e histogram
	// unfinished is how long the failed and cancelled requests lasted.
	unfinished histogram
}

func (t *timeline) add(r *analyze.Request) {
	if r.StartUnixNS == nil || r.E2E == nil {
		return
	}
	t.requests++
	if t.requests == 1 {
		t.origin = *r.StartUnixNS
		t.width = firstStep
		t.steps = map[int64]*step{}
	}
	start := (float64(*r.StartUnixNS) - float64(t.origin)) / 1e6
	end := start + max(*r.E2E, 0)
	t.first, t.last = min(t.first, start), max(t.last, end)
	t.widenTo(maxSteps)

	t.spread(start, end, func(s *step, share float64) { s.busy += share * (end - start) })
	switch r.Result {
	case analyze.OK:
		t.addOK(r, start, end)
	case analyze.Failed:
		t.at(end).failed++
		t.at(start).unfinished.add(end - start)
	case analyze.Cancelled:
		t.at(end).cancelled++
		t.at(start).unfinished.add(end - start)
	}
}

func (t *timeline) addOK(r *analyze.Request, start, end float64) {
	t.at(end).ok++
	s := t.at(start)
	s.ttft.addKnown(r.TTFT)
	s.tpot.addKnown(r.TPOT)
	s.e2e.addKnown(r.E2E)
	if r.OutputTokens != nil {
		t.hasTokens = true
		output := min(start+max(*cmp.Or(r.TTFT, new(0.0)), 0), end)
		t.spread(output, end, func(s *step, share float64) { s.tokens += share * float64(*r.OutputTokens) })
	}
}

func (t *timeline) index(ms float64) int64 { return int64(math.Floor(ms / t.width)) }
func (t *timeline) at(ms float64) *step    { return ensure(t.steps, t.index(ms)) }

// overlap is how much of a span lies in the i'th step.
func (t *timeline) overlap(i int64, from, to float64) float64 {
	return min(to, float64(i+1)*t.width) - max(from, float64(i)*t.width)
}

// spread calls add with each step that a span touches, and the share of the span that lies in it.
func (t *timeline) spread(from, to float64, add func(s *step, share float64)) {
	if to == from {
		add(t.at(from), 1)
		return
	}
	for i := t.index(from); i <= t.index(to); i++ {
		add(ensure(t.steps, i), t.overlap(i, from, to)/(to-from))
	}
}

func (t *timeline) widenTo(steps int64) {
	for (t.last-t.first)/t.width > float64(steps) {
		wider := map[int64]*step{}
		for i, s := range t.steps {
			ensure(wider, i>>1).merge(s)
		}
		t.steps = wider
		t.width *= 2
	}
}

func (s *step) merge(other *step) {
	s.ok += other.ok
	s.failed += other.failed
	s.cancelled += other.cancelled
	s.tokens += other.tokens
	s.busy += other.busy
	s.ttft.merge(&other.ttft)
	s.tpot.merge(&other.tpot)
	s.e2e.merge(&other.e2e)
	s.unfinished.merge(&other.unfinished)
}

type timelineData struct {
	StartUnixMS float64    `json:"start_unix_ms"`
	Duration    float64    `json:"duration"`
	Width       float64    `json:"width"`
	Steps       []stepData `json:"steps"`
}

// A stepData has rates per second, and times from the run's start.
type stepData struct {
	From        float64  `json:"from"`
	To          float64  `json:"to"`
	OK          float64  `json:"ok"`
	Failed      float64  `json:"failed"`
	Cancelled   float64  `json:"cancelled"`
	Tokens      *float64 `json:"tokens"`
	Concurrency float64  `json:"concurrency"`
	// Each latency has its median and its 99th percentile.
	TTFT       [2]*float64 `json:"ttft"`
	TPOT       [2]*float64 `json:"tpot"`
	E2E        [2]*float64 `json:"e2e"`
	Unfinished [2]*float64 `json:"unfinished"`
}

func (t *timeline) data() *timelineData {
	if t.last == t.first {
		return nil
	}
	t.widenTo(max(minSteps, t.requests/requestsPerStep))
	data := &timelineData{StartUnixMS: float64(t.origin)/1e6 + t.first, Duration: t.last - t.first, Width: t.width}
	// A sliver at either end would show a wild rate, so it joins its neighbour.
	low, high := t.index(t.first+t.width/2), t.index(t.last-t.width/2)
	high = max(low, high)
	for i := low; i <= high; i++ {
		var s step
		s.merge(ensure(t.steps, i))
		from, to := float64(i)*t.width, float64(i+1)*t.width
		if i == low {
			from = t.first
			s.merge(ensure(t.steps, i-1))
		}
		if i == high {
			to = t.last
			s.merge(ensure(t.steps, i+1))
		}
		data.Steps = append(data.Steps, t.describe(&s, from, to))
	}
	return data
}

func (t *timeline) describe(s *step, from, to float64) stepData {
	seconds := (to - from) / 1000
	percentiles := func(h *histogram) [2]*float64 { return [2]*float64{h.percentile(50), h.percentile(99)} }
	data := stepData{
		From: from - t.first, To: to - t.first, OK: float64(s.ok) / seconds, Failed: float64(s.failed) / seconds,
		Concurrency: s.busy / (to - from), TTFT: percentiles(&s.ttft), TPOT: percentiles(&s.tpot), E2E: percentiles(&s.e2e),
		Cancelled: float64(s.cancelled) / seconds, Unfinished: percentiles(&s.unfinished),
	}
	if t.hasTokens {
		data.Tokens = new(s.tokens / seconds)
	}
	return data
}

func sortedKeys[K cmp.Ordered, V any](values map[K]V) []K { return slices.Sorted(maps.Keys(values)) }
