package definitions

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/dialect"
)

var aiperf = &Tool{
	Name:    "aiperf",
	Version: "0.6.0",
	Rules:   "ITL is one value per request, which others call TPOT; E2E ends at the last text",
	reasons: map[string]string{
		"ttft_ms":    "an event's time is that of its first byte",
		"itl_ms":     "it is one value a request, the same as TPOT",
		"e2e_ms":     "it ends at the last output",
		"duration_s": "it covers only ok requests, up to their last output",
	},
	hasOwnWindow: true,
	judge:        judgeAsAIPerf,
	count:        countAsAIPerf,
	time:         timeAsAIPerf,
}

func hasOutput(e *event) bool { return e.hasOutput }

func judgeAsAIPerf(r *analyze.Request, v *view) {
	failure := ""
	switch {
	case v.hasError:
		failure = "an event reports an error"
	case len(v.times(hasOutput)) == 0:
		failure = "no event had output"
	}
	judge(r, v, failure)
}

func countAsAIPerf(r *analyze.Request, v *view) {
	countJoinedText(r, v, func(t dialect.ChannelType) bool { return isWords(t) || t == dialect.Arguments })
}

func timeAsAIPerf(r *analyze.Request, v *view) {
	r.E2E = nil
	for _, e := range v.events {
		if !e.hasOutput {
			continue
		}
		if r.TTFT == nil {
			r.TTFT = new(e.firstByte)
		}
		r.E2E = new(e.firstByte)
	}
	if r.TTFT == nil {
		return
	}
	r.TPOT = perToken(*r.E2E-*r.TTFT, r.OutputTokens, 1)
	if r.TPOT != nil {
		r.ITL = []float64{*r.TPOT}
	}
}
