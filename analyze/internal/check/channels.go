package check

import (
	"fmt"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

func isAnswer(t dialect.ChannelType) bool    { return t == dialect.Text || t == dialect.Refusal }
func isRefusal(t dialect.ChannelType) bool   { return t == dialect.Refusal }
func isArguments(t dialect.ChannelType) bool { return t == dialect.Arguments }
func isWords(t dialect.ChannelType) bool     { return isAnswer(t) || t.IsReasoning() }
func isAnything(dialect.ChannelType) bool    { return true }

// repeating reports the first wanted channel that has one of the patterns. The
// message is a format that takes the channel's type.
func repeating(s *stream.Stream, wanted func(dialect.ChannelType) bool, message string, patterns ...repetition.Pattern) *Evidence {
	for _, c := range s.Channels {
		if c.Fresh == nil || !wanted(c.Type) || !slices.Contains(patterns, c.Pattern) {
			continue
		}
		if c.Pattern == repetition.Cumulative && s.Dialect.Promise(&s.Request) != dialect.Deltas {
			continue
		}
		evidence := at(int(c.Events[c.Witness]), message, c.Type)
		evidence.Repeated = c
		evidence.Excerpt = twoPieces(c, c.Witness)
		return evidence
	}
	return nil
}

// twoPieces shows a piece after the one before it.
func twoPieces(c *stream.Channel, i int) string {
	show := func(i int) string { return printable.Quote(printable.Head(string(c.Pieces.At(i)), 50)) }
	return fmt.Sprintf("%s, then %s", show(i-1), show(i))
}

// inText points at a position in a channel's meant text.
func inText(c *stream.Channel, position int, format string, args ...any) *Evidence {
	piece := len(c.Events) - 1
	if c.Fresh == nil {
		piece = min(piece, sort.SearchInts(c.Pieces.Ends, position+1))
	}
	evidence := at(int(c.Events[piece]), format, args...)
	evidence.Excerpt = around(c.Meant, position)
	return evidence
}

// around quotes the text on both sides of a position.
func around(text []byte, position int) string {
	for position > 0 && position < len(text) && !utf8.RuneStart(text[position]) {
		position--
	}
	return printable.Quote(printable.Tail(string(text[:position]), 30) + printable.Head(string(text[position:]), 50))
}
