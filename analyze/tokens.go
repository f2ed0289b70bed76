package analyze

import (
	"github.com/tokentape/tokentape/analyze/internal/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// The sources of token counts, in order of preference.
const (
	fromUsage  = "usage"
	fromStream = "stream"
	fromEvents = "events"
)

func (a *Analyzer) countTokens(r *Request, s *stream.Stream) {
	r.Reported = Reported{ifKnown(s.Usage.Get(dialect.Input)), ifKnown(s.Usage.Get(dialect.Output))}
	r.InputTokens, r.CachedTokens, r.ReasoningTokens = ifKnown(s.InputTokens()), ifKnown(s.CachedTokens()), ifKnown(s.ReasoningTokens())
	if tokens, source := a.outputTokens(s); source != "" {
		r.OutputTokens, r.TokenSource = &tokens, &source
	}
}

func (a *Analyzer) outputTokens(s *stream.Stream) (tokens int64, source string) {
	if tokens, ok := s.OutputTokens(); ok {
		return tokens, fromUsage
	}
	if tokens, ok := s.ListedTokens(); ok {
		return tokens, fromStream
	}
	if a.options.CountEvents && s.Streamed && len(s.Outputs) > 0 {
		return int64(s.Pace(!s.HidesReasoning(), nil).Events), fromEvents
	}
	return 0, ""
}
