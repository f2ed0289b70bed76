package analyze

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// A Recount sets a named tokenizer's count of a reply beside the server's.
type Recount struct {
	Tokenizer       string
	Server, Counted int64
	// Differs means by more than stop tokens and tokenizing the text anew explain.
	// In one request that can be chance; in most of a run it is the wrong tokenizer.
	Differs bool
}

// What may separate the two counts when the tokenizer is the right one.
const (
	stopTokens       = 4    // EOS or a stop string, which the text lacks
	reasoningMarkup  = 12   // the tags around reasoning, which it lacks too
	retokenizedShare = 0.03 // a model does not always split its text as the tokenizer would
	ignoredEOSShare  = 0.08 // with ignore_eos it goes on through special tokens, which are dropped
)

// recount needs the token counts and the findings.
func (r *Request) recount(s *stream.Stream, t *Tokenizers) {
	if t == nil {
		return
	}
	tokenizer := t.chooser.Given(t.modelOf(s))
	if tokenizer == nil || !r.isRecountable(s) {
		return
	}
	server := *r.OutputTokens - s.UnsentTokens()
	if s.HidesReasoning() {
		if r.ReasoningTokens == nil {
			return
		}
		server -= *r.ReasoningTokens
	}
	texts := generatedTexts(s)
	// U+FFFD stands for bytes that are lost.
	if server <= 0 || slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }) {
		return
	}
	if counted, ok := t.count(tokenizer, texts...); ok {
		r.Recount = &Recount{tokenizer.Name, server, counted, recountDiffers(s, float64(server), float64(counted))}
	}
}

func recountDiffers(s *stream.Stream, server, counted float64) bool {
	unseen := float64(stopTokens)
	if s.HidesReasoning() || s.Produced(dialect.ChannelType.IsReasoning) {
		unseen += reasoningMarkup
	}
	share := retokenizedShare
	if s.Request.IgnoresEOS() {
		share = ignoredEOSShare
	}
	return server-counted > unseen+share*server || counted-server > 1+retokenizedShare*server
}

// isRecountable reports whether the server's count is of the text on the tape and nothing else.
// Tool calls have markup of unknown length, and servers disagree on how to count several choices.
func (r *Request) isRecountable(s *stream.Stream) bool {
	byServer := r.TokenSource != nil && (*r.TokenSource == fromUsage || *r.TokenSource == fromStream)
	if !byServer || r.Result != OK || !hasOwnWords(s) || s.Has(stream.Opaque) || max(len(s.Choices), s.Request.Generations()) > 1 {
		return false
	}
	hasCall := slices.ContainsFunc(s.Channels, func(c *stream.Channel) bool { return c.Type == dialect.Arguments || c.Type == dialect.Aside })
	return !hasCall && !slices.ContainsFunc(r.Findings, check.SpoilsCounts)
}
