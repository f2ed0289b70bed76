package analyze

import (
	"maps"
	"math"

	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Summary describes many requests. Tokens, throughput and latencies are those of the OK ones.
type Summary struct {
	Version  int    `json:"version"`
	Requests Counts `json:"requests"`
	// Unknown counts the exchanges that are not generations, which are in no other figure.
	Unknown int64 `json:"unknown"`
	// Lost counts exchanges that could not be recorded. Losses counts the notes of
	// loss on the tape, which may be of part of an exchange or of an unknown number.
	Lost   int64 `json:"lost"`
	Losses int64 `json:"losses"`
	// SampleRate is the lowest share of traffic that any of the recorders kept, if they sampled.
	SampleRate *float64 `json:"sample_rate"`
	// Duration is from the first start to the last end of any request, in seconds.
	Duration *float64 `json:"duration_s"`

	InputTokens  *int64 `json:"input_tokens"`
	OutputTokens *int64 `json:"output_tokens"`
	// TokenCoverage is the share of OK requests that OutputTokens covers.
	TokenCoverage *float64 `json:"token_coverage"`
	// TokenSources counts OK requests by where their output count came from.
	TokenSources      map[string]int64 `json:"token_sources"`
	RequestThroughput *float64         `json:"request_throughput"`
	OutputThroughput  *float64         `json:"output_throughput"`

	TTFB Distribution `json:"ttfb_ms"`
	TTFT Distribution `json:"ttft_ms"`
	TTFO Distribution `json:"ttfo_ms"`
	TPOT Distribution `json:"tpot_ms"`
	ITL  Distribution `json:"itl_ms"`
	E2E  Distribution `json:"e2e_ms"`
	// These are how long the failed and the cancelled requests lasted. No other latency includes them.
	FailedAfter    Distribution `json:"failed_after_ms"`
	CancelledAfter Distribution `json:"cancelled_after_ms"`

	// Findings counts requests by check id.
	Findings map[string]int64 `json:"findings"`
	// Benchmarks are the runs of other tools that requests came from.
	Benchmarks []BenchmarkRun `json:"benchmarks,omitzero"`
}

// Counts are requests by result.
type Counts struct {
	Total       int64 `json:"total"`
	OK          int64 `json:"ok"`
	Failed      int64 `json:"failed"`
	Cancelled   int64 `json:"cancelled"`
	Interrupted int64 `json:"interrupted"`
	Open        int64 `json:"open"`
}

// Add counts one request.
func (c *Counts) Add(result Result) {
	c.Total++
	switch result {
	case OK:
		c.OK++
	case Failed:
		c.Failed++
	case Cancelled:
		c.Cancelled++
	case Open:
		c.Open++
	default:
		c.Interrupted++
	}
}

// A Summarizer builds a Summary in bounded memory. The zero value is ready to use.
type Summarizer struct {
	// Percentiles, from 0 to 100, are given beside the usual ones.
	Percentiles []float64
	// SampleLimit, if set, is how many samples of a metric are kept before its
	// percentiles become approximate. It may be lowered at any time.
	SampleLimit int

	counts        Summary // the figures that are plain sums
	window        window
	input, output total
	benchmarks    benchmarkRuns

	ttfb, ttft, ttfo, tpot, itl, e2e stats.Distribution
	failedAfter, cancelledAfter      stats.Distribution
}

// A total is a sum, and how many requests it covers.
type total struct {
	sum, requests int64
	// overflowed means that some count was absurd, as in a file that was edited.
	overflowed bool
}

func (t *total) add(value *int64) {
	if value == nil {
		return
	}
	t.overflowed = t.overflowed || *value > math.MaxInt64-max(t.sum, 0)
	t.sum += *value
	t.requests++
}

func (t *total) value() *int64 { return ifKnown(t.sum, t.requests > 0 && !t.overflowed) }

// A window runs from the first start to the last end.
type window struct {
	first, last int64
	requests    int64
	// incomplete means that some OK request has no place in it, so rates over it would be wrong.
	incomplete bool
}

func (w *window) add(r *Request) {
	if r.StartUnixNS == nil || r.E2E == nil {
		w.incomplete = w.incomplete || r.Result == OK
	}
	if r.StartUnixNS == nil {
		return
	}
	end := *r.StartUnixNS
	if r.E2E != nil {
		end += int64(math.Round(*r.E2E * 1e6))
	}
	w.cover(*r.StartUnixNS, end)
}

func (w *window) cover(start, end int64) {
	if w.requests == 0 {
		w.first, w.last = start, end
	}
	w.requests++
	w.first = min(w.first, start)
	w.last = max(w.last, end)
}

func (w *window) seconds() *float64 {
	return ifKnown(float64(w.last-w.first)/1e9, w.last > w.first && !w.incomplete)
}

// Add takes in a request.
func (s *Summarizer) Add(r *Request) {
	c := &s.counts
	if c.Findings == nil {
		c.Findings = map[string]int64{}
		c.TokenSources = map[string]int64{}
	}
	for _, id := range r.Findings {
		c.Findings[id]++
	}
	if r.Dialect == UnknownDialect {
		c.Unknown++
		return
	}
	c.Requests.Add(r.Result)
	s.window.add(r)
	s.benchmarks.add(r)
	if r.SampleRate != nil && (c.SampleRate == nil || *r.SampleRate < *c.SampleRate) {
		c.SampleRate = new(*r.SampleRate)
	}
	for _, d := range s.distributions() {
		d.Limit = s.SampleLimit
	}
	switch r.Result {
	case OK:
		s.addOK(r)
	case Failed:
		s.failedAfter.AddKnown(r.E2E)
	case Cancelled:
		s.cancelledAfter.AddKnown(r.E2E)
	}
}

func (s *Summarizer) addOK(r *Request) {
	s.input.add(r.InputTokens)
	s.output.add(r.OutputTokens)
	if r.TokenSource != nil {
		s.counts.TokenSources[*r.TokenSource]++
	}
	s.ttfb.AddKnown(r.TTFB)
	s.ttft.AddKnown(r.TTFT)
	s.ttfo.AddKnown(r.TTFO)
	s.tpot.AddKnown(r.TPOT)
	s.e2e.AddKnown(r.E2E)
	s.itl.Add(r.ITL...)
}

func (s *Summarizer) distributions() [8]*stats.Distribution {
	return [...]*stats.Distribution{&s.ttfb, &s.ttft, &s.ttfo, &s.tpot, &s.itl, &s.e2e, &s.failedAfter, &s.cancelledAfter}
}

// AddLoss takes in one of an exchange's losses.
func (s *Summarizer) AddLoss(loss tape.Loss) {
	s.counts.Losses++
	if loss.Exchanges != nil {
		s.counts.Lost += *loss.Exchanges
	}
}

// Summary describes what has been added so far.
func (s *Summarizer) Summary() Summary {
	out := s.counts
	out.Version = 1
	out.Findings = map[string]int64{}
	maps.Copy(out.Findings, s.counts.Findings)
	out.TokenSources = map[string]int64{}
	maps.Copy(out.TokenSources, s.counts.TokenSources)

	out.InputTokens = s.input.value()
	out.OutputTokens = s.output.value()
	out.TokenCoverage = ratio{float64(s.output.requests), float64(out.Requests.OK)}.times(1)
	out.Duration = s.window.seconds()
	out.RequestThroughput = out.perSecond(&out.Requests.OK)
	out.OutputThroughput = out.perSecond(out.OutputTokens)

	out.TTFB = distributionOf(&s.ttfb, s.Percentiles...)
	out.TTFT = distributionOf(&s.ttft, s.Percentiles...)
	out.TTFO = distributionOf(&s.ttfo, s.Percentiles...)
	out.TPOT = distributionOf(&s.tpot, s.Percentiles...)
	out.ITL = distributionOf(&s.itl, s.Percentiles...)
	out.E2E = distributionOf(&s.e2e, s.Percentiles...)
	out.FailedAfter = distributionOf(&s.failedAfter, s.Percentiles...)
	out.CancelledAfter = distributionOf(&s.cancelledAfter, s.Percentiles...)
	s.benchmarks.complete(&out)
	return out
}
