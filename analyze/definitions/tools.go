package definitions

import "github.com/tokentape/tokentape/analyze"

var all = []*Tool{
	{Name: "vllm", measure: vllm, hasOwnPeak: true, Rules: "a role-only event ends TTFT; an error or an early end inside a 200 is ok"},
	{Name: "sglang", measure: sglang, Rules: "E2E runs to [DONE]; a tool-only reply has TTFT 0; with no usage, max_tokens is the count"},
	{Name: "aiperf", measure: aiperf, hasOwnWindow: true, Rules: "ITL is one value per request, which others call TPOT; E2E ends at the last text"},
	{Name: "guidellm", measure: guidellm, weighsByToken: true, Rules: "TPOT includes TTFT; TPOT and ITL are weighted by tokens; no interpolation"},
}

func vllm(r *analyze.Request, v *view) {
	if len(v.choices) == 0 {
		fail(r, "no event had choices")
		return
	}
	forgive(r, v)
	r.TTFT, r.E2E, r.ITL = &v.choices[0], &v.choices[len(v.choices)-1], gaps(v.choices)
	r.TPOT = perToken(*r.E2E-*r.TTFT, r.OutputTokens, 1)
}

func sglang(r *analyze.Request, v *view) {
	forgive(r, v)
	switch {
	case v.hasComment:
		fail(r, "its client cannot read an SSE comment")
	case v.hasBareUsage && r.Dialect == "openai-completions":
		fail(r, "its client cannot read a completion with no choices")
	}
	countRequested(r, v)
	r.TTFT, r.E2E, r.ITL = firstOrZero(v.words), &v.lastLine, gaps(v.words)
	r.TPOT = perToken(*r.E2E-*r.TTFT, r.OutputTokens, 1)
}

func aiperf(r *analyze.Request, v *view) {
	r.E2E = nil
	if len(v.wordStarts) == 0 {
		return
	}
	r.TTFT, r.E2E = &v.wordStarts[0], &v.wordStarts[len(v.wordStarts)-1]
	r.TPOT = perToken(*r.E2E-*r.TTFT, r.OutputTokens, 1)
	if r.TPOT != nil {
		r.ITL = []float64{*r.TPOT}
	}
}

func guidellm(r *analyze.Request, v *view) {
	countRequested(r, v)
	if r.OutputTokens == nil {
		r.OutputTokens, r.TokenSource = new(int64(len(v.outputs))), new("events")
	}
	r.TTFT = firstOrZero(v.outputs)
	if len(v.outputs) == 0 {
		return
	}
	last := v.outputs[len(v.outputs)-1]
	r.TPOT = perToken(last, r.OutputTokens, 0)
	if mean := perToken(last-*r.TTFT, r.OutputTokens, 1); mean != nil {
		r.ITL = []float64{*mean}
	}
}

// forgive is the view of a client that looks for neither error events nor an end marker.
func forgive(r *analyze.Request, v *view) {
	if r.Result == analyze.Failed && v.readCleanly {
		r.Result, r.Error = analyze.OK, nil
	}
}

func fail(r *analyze.Request, why string) {
	if r.Result == analyze.OK {
		r.Result, r.Error = analyze.Failed, &why
	}
}

// countRequested takes the requested length for the count, where the server gave none.
func countRequested(r *analyze.Request, v *view) {
	if r.Reported.OutputTokens == nil && v.maxTokens > 0 {
		r.OutputTokens, r.TokenSource = &v.maxTokens, new("max_tokens")
	}
}

func firstOrZero(times []float64) *float64 {
	if len(times) == 0 {
		return new(0.0)
	}
	return &times[0]
}

func gaps(times []float64) (between []float64) {
	for i := 1; i < len(times); i++ {
		between = append(between, times[i]-times[i-1])
	}
	return between
}

// perToken divides a time among all but the first few tokens.
func perToken(ms float64, tokens *int64, leftOut int64) *float64 {
	if tokens == nil || *tokens <= leftOut {
		return nil
	}
	return new(ms / float64(*tokens-leftOut))
}
