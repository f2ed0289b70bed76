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
	percent      *float64
	// estimate returns nil if the side lacks the figure, and how many samples it rests on.
	estimate func(*side) (*stats.Estimate, int64)
}

func (f figure) isShare() bool { return f.unit == "%" }

// A metric has a distribution.
type metric struct {
	name   string
	whole  func(*analyze.Summary) analyze.Distribution
	sample func(*sample, *stats.Distribution)
}

var metrics = []metric{
	{"ttft", func(s *analyze.Summary) analyze.Distribution { return s.TTFT }, func(s *sample, d *stats.Distribution) { d.AddKnown(s.ttft) }},
	{"tpot", func(s *analyze.Summary) analyze.Distribution { return s.TPOT }, func(s *sample, d *stats.Distribution) { d.AddKnown(s.tpot) }},
	{"itl", func(s *analyze.Summary) analyze.Distribution { return s.ITL }, func(s *sample, d *stats.Distribution) { d.Add(s.itl...) }},
	{"e2e", func(s *analyze.Summary) analyze.Distribution { return s.E2E }, func(s *sample, d *stats.Distribution) { d.AddKnown(s.e2e) }},
	{"ttfb", func(s *analyze.Summary) analyze.Distribution { return s.TTFB }, func(s *sample, d *stats.Distribution) { d.AddKnown(s.ttfb) }},
	{"ttfo", func(s *analyze.Summary) analyze.Distribution { return s.TTFO }, func(s *sample, d *stats.Distribution) { d.AddKnown(s.ttfo) }},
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
	{name: "error_rate", unit: "%", estimate: errorRate},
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
	return figure{name: m.name + "." + name, unit: "ms", percent: percent, estimate: func(s *side) (*stats.Estimate, int64) {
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

func errorRate(s *side) (*stats.Estimate, int64) {
	counts := s.summary.Requests
	if counts.Total == 0 {
		return nil, 0
	}
	e := &stats.Estimate{Value: 100 * float64(counts.Failed) / float64(counts.Total)}
	for _, part := range s.parts {
		e.Parts = append(e.Parts, 100*sum(part, func(s *sample) float64 { return s.is(analyze.Failed) })/float64(len(part)))
	}
	return e, counts.Total
}

// minTail is how many samples should lie beyond a percentile.
const minTail = 5

func (f figure) change(sideA, sideB *side) Change {
	c := Change{Name: f.name, Unit: f.unit, Verdict: Unknown}
	a, samplesA := f.estimate(sideA)
	b, samplesB := f.estimate(sideB)
	if a != nil {
		c.A = &a.Value
	}
	if b != nil {
		c.B = &b.Value
	}
	if a == nil || b == nil {
		return c
	}
	c.Thin = f.percent != nil && float64(min(samplesA, samplesB))*min(*f.percent, 100-*f.percent) < 100*minTail
	c.Difference = &Amount{Value: b.Value - a.Value}
	if low, high, ok := stats.Interval(*a, *b, confidence); ok {
		if f.isShare() {
			// Parts that agree, as when none has a failure, do not make a share certain.
			least, most := stats.ShareInterval(a.Value/100, samplesA, b.Value/100, samplesB, confidence)
			low, high = max(min(low, 100*least), -100), min(max(high, 100*most), 100)
		}
		c.Difference.Low, c.Difference.High, c.Verdict = &low, &high, f.verdict(low, high, a.Value)
	}
	if a.Value > 0 && !f.isShare() {
		c.Percent = c.Difference.times(100 / a.Value)
	}
	return c
}

func (f figure) verdict(low, high, base float64) Verdict {
	switch rounding := 1e-9 * max(base, -base); {
	case low <= rounding && high >= -rounding:
		return Unproven
	case low > 0 == f.moreIsBetter:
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
