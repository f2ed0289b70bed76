package definitions

import (
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
)

var vllm = &Tool{
	Name:    "vllm",
	Version: "0.10.2",
	Rules:   "a role-only event ends TTFT; an error or an early end inside a 200 is ok",
	reasons: map[string]string{
		"ttft_ms": "any event with choices ends it, even with no text",
		"tpot_ms": "it runs from vLLM's TTFT to vLLM's E2E",
		"itl_ms":  "events with choices and no text count too",
		"e2e_ms":  "it ends at the last event with choices, or on chat at the usage event",
	},
	peaksBySecond: true,
	judge:         judgeAsVLLM,
	count:         countAsVLLM,
	time:          timeAsVLLM,
}

func judgeAsVLLM(r *analyze.Request, v *view) {
	failure := ""
	switch {
	case v.hasBadJSON || v.hasOtherLine:
		failure = "vLLM's client cannot read a line that is not data with JSON"
	case !v.isChat && !slices.ContainsFunc(v.events, func(e event) bool { return e.hasChoices }):
		failure = "no event had choices"
	}
	judge(r, v, failure)
}

func countAsVLLM(r *analyze.Request, v *view) {
	if tokens := v.lastUsage(func(e *event) bool { return !e.hasChoices }); tokens > 0 {
		setCount(r, tokens, fromUsage)
		return
	}
	countJoinedText(r, v, stream.IsText)
}

func timeAsVLLM(r *analyze.Request, v *view) {
	// The client keeps the time of the last event that it noticed. On chat it notices every one.
	noticed := 0.0
	for _, e := range v.events {
		switch {
		case e.hasChoices && r.TTFT == nil:
			r.TTFT = new(e.at)
		case e.hasChoices:
			r.ITL = append(r.ITL, e.at-noticed)
		case !v.isChat || !e.isData():
			continue
		}
		noticed = e.at
	}
	if !v.hasGaps {
		r.ITL = nil
	}
	if r.TTFT == nil {
		r.TTFT = new(0.0)
	}
	if v.hasBytes || r.E2E == nil {
		r.E2E = &noticed
	}
	r.TPOT = perToken(*r.E2E-*r.TTFT, r.OutputTokens, 1)
}
