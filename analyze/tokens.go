package analyze

import (
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// The sources of token counts, in order of preference.
const (
	fromUsage     = "usage"
	fromStream    = "stream"
	fromTokenizer = "tokenizer"
	fromEvents    = "events"
)

func (a *Analyzer) countTokens(r *Request, s *stream.Stream) {
	r.Reported = Reported{
		InputTokens:      ifKnown(s.Usage.Get(dialect.Input)),
		OutputTokens:     ifKnown(s.Usage.Get(dialect.Output)),
		CacheWriteTokens: ifKnown(s.CacheWriteTokens()),

		LongCacheWriteTokens: ifKnown(s.Usage.Get(dialect.LongCacheWrite)),
		ToolInputTokens:      ifKnown(s.Usage.Get(dialect.ExtraToolInput)),
	}
	r.CachedTokens = ifKnown(s.CachedTokens())
	r.ReasoningTokens = ifKnown(s.ReasoningTokens())
	if tokens, source := a.inputTokens(s); source != "" {
		r.InputTokens, r.InputTokenSource = &tokens, &source
	}
	if tokens, source := a.outputTokens(s); source != "" {
		r.OutputTokens, r.TokenSource = &tokens, &source
	}
}

func (a *Analyzer) inputTokens(s *stream.Stream) (tokens int64, source string) {
	if tokens, ok := s.InputTokens(); ok {
		return tokens, fromUsage
	}
	if t := a.options.Tokenizers; t != nil && hasOwnWords(s) {
		if prompt := wholePrompt(s); prompt != "" {
			tokenizer := t.find(t.modelOf(s))
			if tokens, ok := t.count(tokenizer, prompt); ok {
				return tokens + int64(tokenizer.Framing), fromTokenizer
			}
		}
	}
	return 0, ""
}

func (a *Analyzer) outputTokens(s *stream.Stream) (tokens int64, source string) {
	if tokens, ok := s.OutputTokens(); ok {
		return tokens, fromUsage
	}
	if s.IsExcerpt() {
		return 0, ""
	}
	if tokens, ok := s.ListedTokens(); ok {
		return tokens, fromStream
	}
	if t := a.options.Tokenizers; t != nil && hasOwnWords(s) && !s.Has(stream.Opaque) {
		if tokenizer := t.find(t.modelOf(s)); tokenizer != nil {
			if tokens, ok := t.count(tokenizer, generatedTexts(s)...); ok && tokens > 0 {
				return tokens, fromTokenizer
			}
		}
	}
	if a.options.CountEvents && s.Streamed && len(s.Outputs) > 0 {
		return int64(s.Pace(!s.HidesReasoning(), nil).Events), fromEvents
	}
	return 0, ""
}

// hasOwnWords reports whether the tape has output, all of it, in the words that were sent.
func hasOwnWords(s *stream.Stream) bool {
	request := &s.Exchange.Request
	return len(s.Outputs) > 0 && !request.IsScrubbed() && !s.Lossy && request.Fidelity != tape.TimingOnly
}

// wholePrompt returns the prompt if the model reads it as it is on the wire.
// A conversation goes through a template that only the server knows.
func wholePrompt(s *stream.Stream) string {
	if !s.Dialect.Untemplated || s.Request.AddsToPrompt() {
		return ""
	}
	prompt, _ := s.Request.RawPrompt()
	return prompt
}

// generatedTexts returns the model's output without an echoed prompt, and
// without reasoning of which only a summary came.
func generatedTexts(s *stream.Stream) []string {
	var texts []string
	echo := echoedPrompt(s)
	for _, c := range s.Channels {
		switch {
		case c.Type == dialect.Text:
			texts = append(texts, strings.TrimPrefix(string(c.Meant), echo))
		case c.Type == dialect.Arguments:
			texts = append(texts, c.Call.Name, string(c.Meant))
		case !c.Type.IsReasoning() || !s.HidesReasoning():
			texts = append(texts, string(c.Meant))
		}
	}
	return texts
}

// echoedPrompt returns the prompt if a text that starts with it is the server's echo.
func echoedPrompt(s *stream.Stream) string {
	if s.Request.WantsEcho() || s.Dialect.Echo != dialect.NoEcho {
		return s.Prompt()
	}
	return ""
}

// believable returns a count from another tool's file, or nil if no server can mean it.
func believable(tokens *int64) *int64 {
	if tokens == nil || *tokens < 0 || *tokens > dialect.MaxTokenCount {
		return nil
	}
	return tokens
}
