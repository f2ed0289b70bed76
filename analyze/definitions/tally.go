package definitions

import (
	"cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// Figures are those of a set of requests, by one tool's rules or by tokentape's.
type Figures struct {
	analyze.Figures
	// PeakOutput is the most output events in one second, if the [Tally] was asked for it.
	PeakOutput *float64 `json:"-"`
	// Differences set the tool's figures beside tokentape's, if the [Tally] was asked for them.
	Differences []Difference `json:"differences,omitzero"`
}

// A Tally is an [analyze.Tally] that also sums up as a tool does.
type Tally struct {
	analyze.Tally
	// Tool is nil for tokentape's own definitions.
	Tool *Tool
	// FindsPeakOutput costs time and memory for every output event.
	FindsPeakOutput bool
	// FindsDifferences sums up tokentape's own figures too.
	FindsDifferences bool

	// window sees only when the requests that the tool's throughput is over began and ended.
	window       analyze.Tally
	byToken      byToken
	outputTimes  outputTimes
	requestTimes requestTimes
	departures   departures
}

// Add takes in a request as the tool measures it, and as tokentape does. Without a tool they are the same.
func (t *Tally) Add(r, own *analyze.Request) {
	t.Tally.Add(r)
	if r.Dialect == analyze.UnknownDialect {
		return
	}
	limit := cmp.Or(t.SampleLimit, stats.ExactLimit)
	if t.FindsPeakOutput && r.Result == analyze.OK {
		timed := own
		if t.Tool == vllm {
			timed = r
		}
		t.outputTimes.add(timed, 8*limit)
	}
	if t.Tool == nil {
		return
	}
	if t.FindsDifferences {
		t.departures.add(r, own)
	}
	if t.Tool.peaksBySecond && r.Result == analyze.OK {
		t.requestTimes.add(r, limit)
	}
	switch {
	case !t.Tool.hasOwnWindow:
		t.addToWindow(own)
	case r.Result == analyze.OK && (r.E2E != nil || own.E2E == nil):
		t.addToWindow(r)
	}
	if t.Tool.weighsByToken && r.Result == analyze.OK {
		t.byToken.add(r, limit)
	}
}

func (t *Tally) addToWindow(r *analyze.Request) {
	if r.E2E == nil && r.Result != analyze.OK {
		return
	}
	t.window.SampleLimit = t.SampleLimit
	t.window.Add(&analyze.Request{Result: r.Result, StartUnixNS: r.StartUnixNS, E2E: r.E2E})
}

// Figures describes what has been added.
func (t *Tally) Figures() Figures {
	f := Figures{Figures: t.Tally.Figures(), PeakOutput: t.outputTimes.peak()}
	if t.Tool == nil {
		return f
	}
	f.Definitions = t.Tool.Name
	window := t.window.Figures()
	f.Concurrency = window.Concurrency
	if window.Duration != nil {
		f.setDuration(*window.Duration)
	}
	if t.Tool.peaksBySecond {
		f.Concurrency.Peak = t.requestTimes.peak()
	}
	if t.Tool.weighsByToken {
		t.byToken.replaceFigures(&f.Summary, t.Percentiles)
	}
	if t.FindsDifferences {
		f.Differences = t.departures.differences(t.Tool, &f.Summary)
		f.Differences = append(f.Differences, peakDifference(f.Concurrency.Peak, window.Concurrency.Peak)...)
	}
	return f
}

// setDuration works out the rates again.
func (f *Figures) setDuration(seconds float64) {
	perSecond := func(n *int64) *float64 {
		if n == nil {
			return nil
		}
		return new(float64(*n) / seconds)
	}
	f.Duration = &seconds
	f.RequestThroughput = perSecond(&f.Requests.OK)
	f.InputThroughput = perSecond(f.InputTokens)
	f.OutputThroughput = perSecond(f.OutputTokens)
	if f.Goodput != nil {
		f.Goodput.Throughput = perSecond(&f.Goodput.Requests)
	}
}
