package check

import "github.com/tokentape/tokentape/analyze/stream"

var unclosedItem = &Check{
	ID:      "unclosed-item",
	Level:   Error,
	Summary: "a block or item is still open at the end",
	Explanation: "A content block of Anthropic's or Converse's, or an item of the Responses API, was opened and not closed " +
		"before a normal end. Clients that collect blocks as they close lose it. Blocks that a limit cut, and items " +
		"that close out of order, do not count.",
	Blame:       server,
	Remedy:      "Make the translation layer close every open block before it ends the message, the last one too.",
	FollowsFrom: []*Check{eventOrder, dataAfterEnd},
	Run: func(s *stream.Stream) *Evidence {
		if !s.Has(stream.Unclosed) || !stoppedNormally(s) {
			return nil
		}
		return marked(stream.Unclosed)(s)
	},
}
