package compare

import (
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// A Change is how one figure differs between the sides.
type Change struct {
	// Name is as a gate spells it: "ttft.p99", "output_throughput".
	Name string   `json:"name"`
	Unit string   `json:"unit"`
	A    *float64 `json:"a"`
	B    *float64 `json:"b"`
	// Difference is B less A. Percent is the same as a share of A, unless A is 0 or is itself a share.
	Difference *Amount `json:"difference"`
	Percent    *Amount `json:"percent"`
	Verdict    Verdict `json:"verdict"`
	// Thin means that too few samples lie beyond the percentile to place it well.
	Thin bool `json:"thin"`
	// WithUnfinished is set for a latency that failed or cancelled requests move. The verdict is then about it.
	WithUnfinished *WithUnfinished `json:"with_unfinished,omitzero"`
	// Caveat says why a fall in latency is not called better.
	Caveat string `json:"caveat,omitzero"`
}

// An Amount has the ends of its confidence interval, if there are enough samples for one.
type Amount struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// A Verdict is what an interval says.
type Verdict string

// The verdicts.
const (
	Better   Verdict = "better"
	Worse    Verdict = "worse"
	Unproven Verdict = "unproven" // the interval includes no change
	Unknown  Verdict = "unknown"  // there is no interval
)

// A figure is one number that is compared.
type figure struct {
	name, unit   string
	moreIsBetter bool
	// metric is set for a latency, and percent if it is a percentile and not the mean.
	metric  *metric
	percent *float64
	// result is set for the share of requests that have it, which needs no estimate.
	result analyze.Result
	// estimate returns nil if the side lacks the figure, and how many samples it rests on.
	estimate func(*side) (*stats.Estimate, int64)
}

// A metric has a distribution.
type metric struct {
	name    string
	whole   func(*analyze.Summary) analyze.Distribution
	sample  func(*sample, *stats.Distribution)
	observe observer
}

var metrics = []metric{
	wait("ttft", true, func(s *analyze.Summary) analyze.Distribution { return s.TTFT }, func(s *sample) *float64 { return s.ttft }),
	{
		name:    "tpot",
		whole:   func(s *analyze.Summary) analyze.Distribution { return s.TPOT },
		sample:  func(s *sample, d *stats.Distribution) { d.AddKnown(s.tpot) },
		observe: observeTPOT,
	},
	{
		name:    "itl",
		whole:   func(s *analyze.Summary) analyze.Distribution { return s.ITL },
		sample:  func(s *sample, d *stats.Distribution) { d.Add(s.itl...) },
		observe: observeITL,
	},
	{
		name:    "e2e",
		whole:   func(s *analyze.Summary) analyze.Distribution { return s.E2E },
		sample:  func(s *sample, d *stats.Distribution) { d.AddKnown(s.e2e) },
		observe: observeE2E,
	},
	wait("ttfb", false, func(s *analyze.Summary) analyze.Distribution { return s.TTFB }, func(s *sample) *float64 { return s.ttfb }),
	wait("ttfo", true, func(s *analyze.Summary) analyze.Distribution { return s.TTFO }, func(s *sample) *float64 { return s.ttfo }),
}

// wait makes the metric of the time until some point of the reply.
func wait(name string, needsStream bool, whole func(*analyze.Summary) analyze.Distribution, of func(*sample) *float64) metric {
	return metric{
		name:    name,
		whole:   whole,
		sample:  func(s *sample, d *stats.Distribution) { d.AddKnown(of(s)) },
		observe: observeWait(of, needsStream),
	}
}

// usualMetrics is how many of the metrics are compared without a gate that asks.
const usualMetrics = 4

var totals = []figure{
	rate("request_throughput", "requests/s", func(s *analyze.Summary) *float64 { return s.RequestThroughput }, func(s *sample) float64 { return s.is(analyze.OK) }),
	rate("output_throughput", "tokens/s", func(s *analyze.Summary) *float64 { return s.OutputThroughput }, func(s *sample) float64 {
		if s.output == nil {
			return 0
		}
		return s.is(analyze.OK) * float64(*s.output)
	}),
	{name: "error_rate", unit: "%", result: analyze.Failed},
	{name: "cancel_rate", unit: "%", result: analyze.Cancelled},
}

func (s *sample) is(result analyze.Result) float64 {
	if s.result == result {
		return 1
	}
	return 0
}

// figuresFor lists the usual figures, and any others that a gate names.
func figuresFor(options Options) (figures []figure) {
	percents := options.Percentiles
	if percents == nil {
		percents = []float64{50, 99}
	}
	for _, m := range metrics[:usualMetrics] {
		figures = append(figures, m.statistic(nil))
		for _, percent := range percents {
			figures = append(figures, m.statistic(&percent))
		}
	}
	figures = append(figures, totals...)
	for _, g := range options.Gates {
		if g.figure.name != "" && !slices.ContainsFunc(figures, func(f figure) bool { return f.name == g.figure.name }) {
			figures = append(figures, g.figure)
		}
	}
	return figures
}

// statistic returns a percentile of the metric or, given nil, its mean.
func (m metric) statistic(percent *float64) figure {
	name, of := "mean", (*stats.Distribution).Mean
	if percent != nil {
		name, of = stats.PercentileName(*percent), func(d *stats.Distribution) float64 { return d.Percentiles(*percent)[0] }
	}
	return figure{name: m.name + "." + name, unit: "ms", metric: &m, percent: percent, estimate: func(s *side) (*stats.Estimate, int64) {
		whole := m.whole(&s.summary)
		if whole.N == 0 {
			return nil, 0
		}
		e := &stats.Estimate{Value: *whole.Mean, Parts: s.describeParts(m.sample, of)}
		if percent != nil {
			e.Value = whole.Percentiles[name]
		}
		return e, whole.N
	}}
}

// describeParts returns a statistic of the ok requests in each part that has any.
func (s *side) describeParts(add func(*sample, *stats.Distribution), of func(*stats.Distribution) float64) (values []float64) {
	for _, part := range s.parts {
		var d stats.Distribution
		for i := range part {
			if part[i].result == analyze.OK {
				add(&part[i], &d)
			}
		}
		if d.N() > 0 {
			values = append(values, of(&d))
		}
	}
	return values
}

func rate(name, unit string, of func(*analyze.Summary) *float64, amount func(*sample) float64) figure {
	return figure{name: name, unit: unit, moreIsBetter: true, estimate: func(s *side) (*stats.Estimate, int64) {
		if of(&s.summary) == nil {
			return nil, 0
		}
		return &stats.Estimate{Value: *of(&s.summary), Parts: s.rateParts(of, amount)}, s.summary.Requests.OK
	}}
}

// minTail is how many samples should lie beyond a percentile.
const minTail = 5

func (f figure) change(sideA, sideB *side) Change {
	if f.result != "" {
		return f.shareChange(sideA, sideB)
	}
	c := Change{Name: f.name, Unit: f.unit, Verdict: Unknown}
	a, samplesA := sideA.estimateOf(f)
	b, samplesB := sideB.estimateOf(f)
	if a != nil {
		c.A = &a.Value
	}
	if b != nil {
		c.B = &b.Value
	}
	if a != nil && b != nil {
		c.Thin = f.percent != nil && float64(min(samplesA, samplesB))*min(*f.percent, 100-*f.percent) < 100*minTail
		if f.moreIsBetter {
			c.Difference = interval(*a, *b)
		} else {
			c.Difference = difference(*a, *b)
		}
		c.Verdict = f.verdict(c.Difference, a.Value)
		if a.Value > 0 {
			c.Percent = c.Difference.times(100 / a.Value)
		}
	}
	if f.metric != nil {
		f.countUnfinished(&c, sideA, sideB)
	}
	return c
}

func (f figure) shareChange(sideA, sideB *side) Change {
	c := Change{Name: f.name, Unit: f.unit, Verdict: Unknown}
	a, b := sideA.shareWith(f.result), sideB.shareWith(f.result)
	if a.total > 0 {
		c.A = &a.Value
	}
	if b.total > 0 {
		c.B = &b.Value
	}
	if a.total > 0 && b.total > 0 {
		c.Difference = b.differenceFrom(a)
		c.Verdict = f.verdict(c.Difference, a.Value)
	}
	return c
}

// interval is b less a, with the interval that the spread of both sides gives.
func interval(a, b stats.Estimate) *Amount {
	amount := &Amount{Value: b.Value - a.Value}
	if low, high, ok := stats.Interval(a, b, confidence); ok {
		amount.Low, amount.High = &low, &high
	}
	return amount
}

// burstConfidence is strict, so that a second chance to be called worse adds few false alarms.
const burstConfidence = 0.999

// difference is like interval, for a figure of which less is better. An outage in
// one part of B spreads B's parts so widely that it would pass for noise. So a
// rise also counts if it is far beyond all that the spread of A's parts allows.
func difference(a, b stats.Estimate) *Amount {
	amount := interval(a, b)
	if amount.Low == nil || *amount.Low > 0 {
		return amount
	}
	if low, ok := stats.LeastRise(a, b.Value, burstConfidence); ok && low > 0 {
		amount.Low = &low
	}
	return amount
}

func (f figure) verdict(difference *Amount, base float64) Verdict {
	rounding := 1e-9 * max(base, -base)
	switch {
	case difference.Low == nil:
		return Unknown
	case *difference.Low <= rounding && *difference.High >= -rounding:
		return Unproven
	case *difference.Low > 0 == f.moreIsBetter:
		return Better
	default:
		return Worse
	}
}

func (a *Amount) times(factor float64) *Amount {
	if a.Low == nil {
		return &Amount{Value: a.Value * factor}
	}
	return &Amount{a.Value * factor, new(*a.Low * factor), new(*a.High * factor)}
}
