package check

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

var usageMismatch = &Check{
	ID:      "usage-mismatch",
	Level:   Error,
	Summary: "the reported token counts cannot be right",
	Explanation: "In the final usage, the total is below input plus output, or above them with nothing to explain it; or " +
		"there is text and the output count is 0; or the output exceeds the request's limit; or a count is negative " +
		"or above a billion; or the cached tokens exceed the input that includes them, or reasoning is over twice the " +
		"output plus 16, and the total does not have them beside the two counts. Counts that are " +
		"absent, interim, or merely differ from the number of events do not count.",
	Blame: server,
	Remedy: "Do not bill or benchmark by these counts. Look for a gateway that counts the tokens itself, or adds up " +
		"running totals.",
	FollowsFrom: []*Check{cumulativeText, cumulativeReasoning, mixedMode, repeatedFinalText, duplicateEvent},
	Run:         findUsageMismatch,
}

func findUsageMismatch(s *stream.Stream) *Evidence {
	u := &s.Usage
	if event, found := u.Impossible(); found && (s.Whole || s.IsExcerpt()) {
		return at(event, "a count is negative or above %s, and is left unknown", printable.Number(dialect.MaxTokenCount))
	}
	output, known := u.Get(dialect.Output)
	if !known || !s.ShowsFinalUsage() || s.Truncated != "" || len(s.Outputs) > 0 && u.Event < int(s.Outputs[len(s.Outputs)-1].Event) {
		return nil
	}
	input, hasInput := u.Get(dialect.Input)
	total, _ := u.Get(dialect.Total)
	cached, _ := u.Get(dialect.Cached)
	reasoning, _ := u.Get(dialect.ReasoningTokens)
	extra := u.Sum(dialect.ReasoningTokens, dialect.ExtraReasoning, dialect.ExtraToolInput, dialect.ExtraCacheRead, dialect.ExtraCacheWrite, dialect.Cached)
	switch {
	case output == 0 && s.Produced(isAnswer):
		return at(u.Event, "the output count is 0, though there is text")
	case s.ExceedsLimit() && !mayBillMore(s):
		return at(u.Event, "the output count is %d, and the request allowed %d", output, s.Request.MaxTokens()*s.Request.Generations())
	case s.Dialect.InputIncludesCache && hasInput && cached > input && total < input+output+cached:
		return at(u.Event, "%d tokens are cached, of an input of %d", cached, input)
	// Gateways estimate the reasoning, and overshoot a little.
	case reasoning > 2*output+16 && total < input+output+reasoning:
		return at(u.Event, "%d tokens are reasoning, of an output of %d", reasoning, output)
	case !hasInput || total == 0:
		return nil
	case total < input+output || total > input+output+extra && !mayBillMore(s):
		return at(u.Event, "the total is %d, with %d for input and %d for output", total, input, output)
	default:
		return nil
	}
}

// mayBillMore reports a hint of tokens that a total has and the two counts
// lack, or that a limit does not cover.
func mayBillMore(s *stream.Stream) bool {
	reasoning, _ := s.ReasoningTokens()
	_, hasMedia := s.Usage.Get(dialect.ExtraMedia)
	if reasoning > 0 || hasMedia || s.Request.WantsExtras() || s.Has(stream.Opaque) || s.Has(stream.HiddenReasoning) || s.Usage.Sum(dialect.ExtraToolInput) > 0 ||
		s.Produced(func(t dialect.ChannelType) bool { return t.IsReasoning() || t == dialect.Aside }) {
		return true
	}
	// Gemini thinks by default, and behind OpenAI's API nothing but its name may show that.
	return strings.Contains(s.Model, "gemini") || slices.ContainsFunc([]string{"image_url", "input_audio", "web_search"}, s.Request.Mentions)
}
