package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var cumulativeText = &Check{
	ID:      "cumulative-text",
	Level:   Error,
	Summary: "each event repeats all the text so far",
	Explanation: "Deltas were promised, but every piece of text starts with the one before, so a client that appends shows " +
		"the answer many times over and counts too many tokens. It takes at least three different pieces, the last " +
		"with 12 bytes and four different letters. Dialects that promise snapshots, and short chance chains such " +
		"as 1, 10, 100, do not count.",
	Blame: server,
	Remedy: "Make the server send deltas (for Triton with TensorRT-LLM, turn off accumulate_tokens), or have the " +
		"client keep only the last piece.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, isAnswer, "each piece of %s starts with the one before", repetition.Cumulative)
	},
}
