package definitions

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/formats/dialect"
)

var guidellm = &Tool{
	Name:    "guidellm",
	Version: "ee7a7745",
	Rules:   "TPOT includes TTFT; TPOT and ITL are weighted by tokens; no interpolation",
	reasons: map[string]string{
		"output_throughput": "it is over the time from the run's first token to its last",
		"ttft_ms":           "percentiles are not interpolated",
		"tpot_ms":           "it includes TTFT, and is weighted by tokens",
		"itl_ms":            "it is a request's mean, weighted by tokens",
		"e2e_ms":            "percentiles are not interpolated",
	},
	weighsByToken: true,
	judge:         judgeAsGuideLLM,
	count:         countAsGuideLLM,
	time:          timeAsGuideLLM,
}

func judgeAsGuideLLM(r *analyze.Request, v *view) {
	if r.Result == analyze.Cancelled {
		return // it calls these incomplete, and keeps them apart too
	}
	answer, _ := v.joinedText(func(t dialect.ChannelType) bool { return t == dialect.Text })
	hasCall := len(v.times(func(e *event) bool { return e.hasOutput && !e.hasWords })) > 0
	hasTokens := r.Reported.OutputTokens != nil && *r.Reported.OutputTokens > 0
	switch {
	case v.hasError:
		judge(r, v, "an event reports an error")
	case v.hasBadJSON:
		judge(r, v, "guidellm cannot read an event that is not JSON")
	case answer == "" && !hasCall && !hasTokens:
		judge(r, v, "the reply has no text, tool call or tokens")
	case v.sawDone && r.Result == analyze.Failed: // it reads no further, so how the connection ended does not matter
		r.Result = analyze.OK
		r.Error = nil
	default:
		judge(r, v, "")
	}
}

func countAsGuideLLM(r *analyze.Request, v *view) {
	switch {
	case r.Reported.OutputTokens != nil && *r.Reported.OutputTokens > 0:
	case v.maxTokens > 0 && r.Result == analyze.OK:
		setCount(r, v.maxTokens, fromRequest)
	default:
		setCount(r, int64(len(v.times(hasOutput))), fromEvents)
	}
}

func timeAsGuideLLM(r *analyze.Request, v *view) {
	outputs := v.times(hasOutput)
	r.TTFT = firstOrZero(outputs)
	if len(outputs) == 0 {
		return
	}
	last := *lastOrZero(outputs)
	r.TPOT = perToken(last, r.OutputTokens, 0)
	if mean := perToken(last-*r.TTFT, r.OutputTokens, 1); mean != nil {
		r.ITL = []float64{*mean}
	}
}

// byToken sums up ok requests as guidellm does.
type byToken struct {
	ttft, tpot, itl, e2e stats.Distribution
	// tokens runs from the first token of any request to the last.
	tokens analyze.Summarizer
}

func (b *byToken) add(r *analyze.Request, sampleLimit int) {
	for _, d := range [...]*stats.Distribution{&b.ttft, &b.tpot, &b.itl, &b.e2e} {
		d.Limit = sampleLimit
		d.Stepped = true
	}
	b.ttft.AddKnown(r.TTFT)
	b.e2e.AddKnown(r.E2E)
	if r.TPOT == nil || r.OutputTokens == nil {
		return
	}
	b.tpot.AddRepeated(*r.TPOT, *r.OutputTokens)
	if len(r.ITL) == 1 {
		b.itl.AddRepeated(r.ITL[0], *r.OutputTokens-1)
	}
	if r.StartUnixNS != nil && r.TTFT != nil {
		firstToken := *r.StartUnixNS + int64(*r.TTFT*1e6)
		generating := *r.TPOT*float64(*r.OutputTokens) - *r.TTFT
		b.tokens.SampleLimit = 1
		b.tokens.Add(&analyze.Request{Result: analyze.OK, StartUnixNS: &firstToken, E2E: &generating})
	}
}

func (b *byToken) replaceFigures(s *analyze.Summary, percentiles []float64) {
	s.TTFT = analyze.Distribution(b.ttft.Describe(percentiles...))
	s.TPOT = analyze.Distribution(b.tpot.Describe(percentiles...))
	s.ITL = analyze.Distribution(b.itl.Describe(percentiles...))
	s.E2E = analyze.Distribution(b.e2e.Describe(percentiles...))
	if seconds := b.tokens.Summary().Duration; seconds != nil && s.OutputTokens != nil {
		s.OutputThroughput = new(float64(*s.OutputTokens) / *seconds)
	}
}
