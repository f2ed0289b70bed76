package stream

import (
	"bytes"

	"github.com/tokentape/tokentape/formats/dialect"
)

// HidesReasoning reports whether the model reasoned in tokens that were not
// streamed as they were made. It goes by the stream and the request, never by
// the model's name, which an alias or a gateway changes.
func (s *Stream) HidesReasoning() bool { return s.hidesReasoning }

func (s *Stream) findHiddenReasoning() bool {
	tokens, counted := s.ReasoningTokens()
	switch {
	case s.Produced(isSummary):
		return true
	case s.Has(HiddenReasoning):
		return !counted || tokens > 0
	case s.Produced(isReasoning):
		return s.Dialect.MaySummarise && s.reasoningIsSummary()
	default:
		return tokens > 0 && !s.hasThinkTags()
	}
}

func isSummary(t dialect.ChannelType) bool   { return t == dialect.Summary }
func isReasoning(t dialect.ChannelType) bool { return t == dialect.Reasoning }

func (s *Stream) hasThinkTags() bool {
	for _, c := range s.Channels {
		if c.Type == dialect.Text && bytes.Contains(c.Meant, []byte("think>")) {
			return true
		}
	}
	return false
}

// How many tokens the output that was shown can stand for.
const (
	// Prose has about four bytes to a token, and tables of numbers little more than one.
	proseBytesPerToken = 3.5
	denseBytesPerToken = 1.5
	mixedBytesPerToken = 2.5
	// A server that sends an event for each token now and then joins two.
	tokensPerPiece = 1.25
	// These are generated and counted, but not shown: tags and EOS, and the template around a tool call.
	replyMarkupTokens = 16
	callMarkupTokens  = 48
)

// reasoningIsSummary tells a summary from the reasoning itself, where both come in
// the same events: the server then counts more tokens than what it showed can hold.
func (s *Stream) reasoningIsSummary() bool {
	// A provider that signs reasoning keeps the original to itself, and may have shortened it.
	announced := s.Has(Signature) || s.Request.WantsReasoningSummary()
	output, counted := s.OutputTokens()
	reasoning, _ := s.ReasoningTokens()
	if !counted && reasoning == 0 {
		return announced
	}
	if s.Request.IgnoresEOS() {
		return false // it goes on through special tokens, which are counted and dropped
	}
	// Without a count of the reasoning, a wrong yes costs the request its TPOT, so it takes more evidence.
	forReasoning, forOutput := mixedBytesPerToken, denseBytesPerToken
	if announced {
		forReasoning, forOutput = proseBytesPerToken, proseBytesPerToken
	}
	if reasoning > 0 && float64(reasoning) > s.mostTokensIn(isReasoning, forReasoning) {
		return true
	}
	return counted && float64(output-s.UnsentTokens()) > s.mostTokensIn(func(dialect.ChannelType) bool { return true }, forOutput)
}

// mostTokensIn estimates, from above, the tokens that it took to generate the wanted channels.
func (s *Stream) mostTokensIn(wanted func(dialect.ChannelType) bool, bytesPerToken float64) float64 {
	tokens := float64(replyMarkupTokens * len(s.Choices))
	for _, c := range s.Channels {
		if !wanted(c.Type) {
			continue
		}
		tokens += max(float64(len(c.Meant))/bytesPerToken, float64(c.Pieces.Len())*tokensPerPiece)
		if c.Type == dialect.Arguments {
			tokens += callMarkupTokens
		}
	}
	return max(tokens, float64(s.tokenLists.sum))
}
