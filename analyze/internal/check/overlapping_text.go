package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var overlappingText = &Check{
	ID:      "overlapping-text",
	Level:   Error,
	Summary: "each event repeats the end of the one before",
	Explanation: "At four fifths of at least four boundaries, a piece starts with three or more characters that ended the " +
		"last one. Chance overlaps and repeated syllables do not count, and a single overlap cannot be told from " +
		"them.",
	Blame: server,
	Remedy: "Check the offset that the server's incremental detokenizer keeps, and any code that holds text back for " +
		"stop strings.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, isAnything, "pieces of %s start with the end of the one before", repetition.Overlapping)
	},
}
