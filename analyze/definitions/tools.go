package definitions

import (
	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/measured"
)

// all lists the tools. Each has a file, and what they share is here.
var all = []*Tool{vllm, sglang, aiperf, guidellm}

// The sources of token counts that only other tools' definitions have, or share with tokentape's.
const (
	fromRequest   = "max_tokens"
	fromUsage     = "usage"
	fromTokenizer = "tokenizer"
	fromEvents    = "events"
)

// judge gives a request a tool's verdict: OK, unless there is a reason for it to fail.
// One that was not recorded to its end keeps its result, as nobody knows what the tool saw.
func judge(r *analyze.Request, v *view, failure string) {
	switch {
	case r.Result == analyze.Interrupted || r.Result == analyze.Open:
	case failure != "" && r.Result == analyze.OK:
		r.Result = analyze.Failed
		r.Error = &failure
	case failure == "" && v.readToEnd:
		r.Result = analyze.OK
		r.Error = nil
	case r.Result == analyze.Cancelled:
		r.Result = analyze.Failed // it has no other word for a request that it gave up
	}
}

func setCount(r *analyze.Request, tokens int64, source string) {
	r.OutputTokens = &tokens
	r.TokenSource = &source
}

// takeSavedCount uses the count in a tool's own result file, and reports whether there is one.
func takeSavedCount(r *analyze.Request, v *view, tool string) bool {
	switch row := v.saved; {
	case row == nil || row.Run.Tool != tool || row.OutputTokens == nil:
		return false
	case row.TokenizerTokens != nil:
		setCount(r, *row.TokenizerTokens, measured.FromBenchmark)
	default:
		setCount(r, *row.OutputTokens, row.TokenSource)
	}
	return true
}

// countJoinedText counts as a tool does that joins the events' texts and tokenizes
// that. With no tokenizer, tokentape's own count stands in, unless the text repeats.
func countJoinedText(r *analyze.Request, v *view, wanted func(dialect.ChannelType) bool) {
	if !v.isChat && !v.isCompletion {
		return // the tools' code for other APIs is not followed
	}
	text, meantBytes := v.joinedText(wanted)
	tokens := v.tokenizers.Count(v.generation, text)
	switch {
	case tokens != nil:
		setCount(r, *tokens, fromTokenizer)
	case !v.repeats || len(text) == meantBytes:
	case r.TokenSource != nil && *r.TokenSource == fromEvents && meantBytes > 0:
		setCount(r, *r.OutputTokens*int64(len(text))/int64(meantBytes), fromEvents)
	default:
		r.OutputTokens = nil
		r.TokenSource = nil
	}
}

// firstOrZero is for tools whose TTFT stays 0 if nothing ends it.
func firstOrZero(times []float64) *float64 {
	if len(times) == 0 {
		return new(0.0)
	}
	return &times[0]
}

func lastOrZero(times []float64) *float64 {
	if len(times) == 0 {
		return new(0.0)
	}
	return &times[len(times)-1]
}

// perToken divides a time among all but the first few tokens.
func perToken(ms float64, tokens *int64, leftOut int64) *float64 {
	if tokens == nil || *tokens <= leftOut {
		return nil
	}
	return new(ms / float64(*tokens-leftOut))
}
