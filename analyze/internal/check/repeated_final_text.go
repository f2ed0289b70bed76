package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var repeatedFinalText = &Check{
	ID:      "repeated-final-text",
	Level:   Error,
	Summary: "the last event repeats the whole answer",
	Explanation: "After at least two deltas the last piece, and only it, starts with all the text so far. A closing " +
		"snapshot that the dialect provides for, or one in a separate field, does not count.",
	Blame:  server,
	Remedy: "Make the server leave the delta of its final event empty.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, isWords, "the last piece of %s repeats all that came before", repetition.RepeatedFinal)
	},
}
