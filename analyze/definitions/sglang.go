package definitions

import "github.com/tokentape/tokentape/analyze"

var sglang = &Tool{
	Name:    "sglang",
	Version: "00f9ec47",
	Rules:   "E2E runs to [DONE]; a tool-only reply has TTFT 0; with no usage, max_tokens is the count",
	reasons: map[string]string{
		"ttft_ms": "a reply with no text has a TTFT of 0",
		"tpot_ms": "it runs to [DONE], not to the last output",
		"itl_ms":  "on /generate, a gap is shared among the tokens that the event adds",
		"e2e_ms":  "it ends at the last line of the body",
	},
	peaksBySecond: true,
	judge:         judgeAsSGLang,
	count:         countAsSGLang,
	time:          timeAsSGLang,
}

// maxTokensInEvent keeps a false count from filling memory with gaps.
const maxTokensInEvent = 10_000

func hasWords(e *event) bool { return e.hasWords }

func judgeAsSGLang(r *analyze.Request, v *view) {
	failure := ""
	if v.hasBadJSON || v.hasOtherLine {
		failure = "SGLang's client cannot read a line that is not data with JSON"
	}
	for _, e := range v.events {
		if e.isComment {
			failure = "SGLang's client cannot read an SSE comment"
		} else if v.isCompletion && e.isData() && !e.hasChoices {
			failure = "SGLang's client cannot read a completion with no choices"
		}
	}
	judge(r, v, failure)
}

func countAsSGLang(r *analyze.Request, v *view) {
	// Except on chat, it reads usage only beside text.
	tokens := v.lastUsage(func(e *event) bool { return v.isChat || e.hasWords })
	isIgnored := v.isCompletion || r.Reported.OutputTokens == nil
	switch {
	case tokens > 0:
		setCount(r, tokens, fromUsage)
	case isIgnored && v.maxTokens > 0:
		setCount(r, v.maxTokens, fromRequest)
	}
}

func timeAsSGLang(r *analyze.Request, v *view) {
	r.TTFT = firstOrZero(v.times(hasWords))
	lastLine := lastOrZero(v.times(func(*event) bool { return true }))
	r.TPOT = perToken(*lastLine-*r.TTFT, r.OutputTokens, 1)
	if v.hasBytes {
		r.E2E = lastLine
	}
	if v.hasGaps {
		r.ITL = sglangGaps(v)
	}
}

func sglangGaps(v *view) (gaps []float64) {
	var previous *event
	for i := range v.events {
		e := &v.events[i]
		if !e.hasWords {
			continue
		}
		if previous != nil {
			shares := int64(1)
			if !v.isChat && !v.isCompletion && e.usage > 0 { // on /generate
				shares = min(e.usage-previous.usage, maxTokensInEvent)
			}
			if shares == 0 {
				continue
			}
			for range shares {
				gaps = append(gaps, (e.at-previous.at)/float64(shares))
			}
		}
		previous = e
	}
	return gaps
}
