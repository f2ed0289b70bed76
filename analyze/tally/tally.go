// Package tally adds to a summary what reports show beside it: lengths,
// concurrency, goodput and the server's own figures. It is shared between
// tokentape's folders and is not API.
package tally

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/tape"
)

// Figures describe a set of requests. Lengths are in tokens, and of the ok requests.
type Figures struct {
	analyze.Summary
	// Definitions names the tool by whose rules they are.
	Definitions     string               `json:"definitions"`
	InputThroughput *float64             `json:"input_throughput"`
	InputLength     analyze.Distribution `json:"input_length"`
	OutputLength    analyze.Distribution `json:"output_length"`
	// CacheHitRate is the share of prompt tokens that were cached, in the requests that tell.
	CacheHitRate *float64    `json:"cache_hit_rate"`
	Concurrency  Concurrency `json:"concurrency"`
	Goodput      *Goodput    `json:"goodput"`
	Server       *Server     `json:"server"`
	// PeakOutput is the most output events in one second, if [Options] asked for it.
	PeakOutput *float64 `json:"-"`
}

// Options say what to tally.
type Options struct {
	Percentiles []float64
	Goodput     Limits
	// Tool is nil for tokentape's own definitions.
	Tool *definitions.Tool
	// PeakOutput costs time and memory for every output event.
	PeakOutput bool
}

// A Tally builds Figures in bounded memory.
type Tally struct {
	options    Options
	summarizer analyze.Summarizer

	input, output stats.Distribution
	cached        ratio
	inFlight      inFlight
	outputTimes   outputTimes
	goodput       Goodput
	claims        claims
	// These replace the summary's, for a tool that weights by token.
	ttft, tpot, itl, e2e stats.Distribution
}

// New returns an empty Tally.
func New(options Options) *Tally {
	t := &Tally{options: options, summarizer: analyze.Summarizer{Percentiles: options.Percentiles}}
	t.ttft.Stepped, t.tpot.Stepped, t.itl.Stepped, t.e2e.Stepped = true, true, true, true
	t.LimitSamples(stats.ExactLimit)
	return t
}

// LimitSamples sets how many samples each figure keeps before it becomes approximate.
func (t *Tally) LimitSamples(limit int) {
	t.summarizer.SampleLimit, t.inFlight.limit, t.claims.limit = limit, limit/2, limit
	t.outputTimes.limit = 8 * limit
	for _, d := range [...]*stats.Distribution{&t.input, &t.output, &t.ttft, &t.tpot, &t.itl, &t.e2e} {
		d.Limit = limit
	}
}

// Add takes in a request as the tool measures it, and as tokentape does. Without a tool they are the same.
func (t *Tally) Add(r, own *analyze.Request) {
	if t.summarizer.Add(r); r.Dialect == analyze.UnknownDialect {
		return
	}
	tool := t.options.Tool
	if tool == nil || !tool.OwnWindow {
		t.inFlight.add(own)
	} else if r.Result == analyze.OK && (r.E2E != nil || own.E2E == nil) {
		t.inFlight.add(r)
	}
	if r.Result != analyze.OK {
		return
	}
	addCount(&t.input, r.InputTokens)
	addCount(&t.output, r.OutputTokens)
	if r.CachedTokens != nil && r.InputTokens != nil {
		t.cached.add(float64(*r.CachedTokens), float64(*r.InputTokens))
	}
	if t.options.Goodput != nil {
		t.goodput.add(r, t.options.Goodput)
	}
	if t.options.PeakOutput {
		if tool != nil && tool.Name == "vllm" {
			t.outputTimes.add(r)
		} else {
			t.outputTimes.add(own)
		}
	}
	if r.Server != nil {
		t.claims.add(r)
	}
	if tool != nil && tool.ByToken {
		t.addByToken(r)
	}
}

func addCount(d *stats.Distribution, n *int64) {
	if n != nil {
		d.Add(float64(*n))
	}
}

func (t *Tally) addByToken(r *analyze.Request) {
	t.ttft.AddKnown(r.TTFT)
	t.e2e.AddKnown(r.E2E)
	if r.TPOT != nil && r.OutputTokens != nil {
		t.tpot.AddRepeated(*r.TPOT, *r.OutputTokens)
	}
	if len(r.ITL) == 1 && r.OutputTokens != nil {
		t.itl.AddRepeated(r.ITL[0], *r.OutputTokens-1)
	}
}

// AddLoss takes in one of an exchange's losses.
func (t *Tally) AddLoss(loss tape.Loss) { t.summarizer.AddLoss(loss) }

// Figures describes what has been added.
func (t *Tally) Figures() Figures {
	describe := func(d *stats.Distribution) analyze.Distribution {
		return analyze.Distribution(d.Describe(t.options.Percentiles...))
	}
	f := Figures{
		Summary: t.summarizer.Summary(), Definitions: definitions.Own, InputLength: describe(&t.input), OutputLength: describe(&t.output),
		CacheHitRate: t.cached.times(1), Concurrency: t.inFlight.concurrency(), Server: t.claims.server(describe),
		PeakOutput: t.outputTimes.peak(),
	}
	if tool := t.options.Tool; tool != nil {
		if f.Definitions = tool.Name; tool.ByToken {
			f.TTFT, f.TPOT, f.ITL, f.E2E = describe(&t.ttft), describe(&t.tpot), describe(&t.itl), describe(&t.e2e)
		}
		if seconds := t.inFlight.seconds(); seconds != nil {
			f.Duration = seconds
			f.RequestThroughput, f.OutputThroughput = f.perSecond(&f.Requests.OK), f.perSecond(f.OutputTokens)
		}
	}
	if f.InputThroughput = f.perSecond(f.InputTokens); t.options.Goodput != nil {
		g := t.goodput
		g.Limits, g.Throughput = t.options.Goodput, f.perSecond(&g.Requests)
		g.Share = ratio{float64(g.Requests), float64(f.Requests.Total)}.times(1)
		f.Goodput = &g
	}
	return f
}

func (f *Figures) perSecond(n *int64) *float64 {
	if n == nil || f.Duration == nil {
		return nil
	}
	return new(float64(*n) / *f.Duration)
}

// A ratio is one sum over another.
type ratio struct{ over, under float64 }

func (r *ratio) add(over, under float64) { r.over, r.under = r.over+over, r.under+under }

// times returns nil where there is nothing to divide by.
func (r ratio) times(factor float64) *float64 {
	if value := factor * r.over / r.under; r.under > 0 && value <= maxFigure {
		return &value
	}
	return nil
}

// maxFigure is beyond any true claim, and small enough that sums of squares stay finite.
const maxFigure = 1e18
