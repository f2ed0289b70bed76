package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var cumulativeReasoning = &Check{
	ID:      "cumulative-reasoning",
	Level:   Error,
	Summary: "each event repeats all the reasoning so far",
	Explanation: "The rule of cumulative-text, on a channel of reasoning. It is judged apart from the text, which may well " +
		"be proper deltas.",
	Blame:  server,
	Remedy: "Make the server send reasoning as deltas, or have the client keep only its last piece.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, dialect.ChannelType.IsReasoning, "each piece of %s starts with the one before", repetition.Cumulative)
	},
}
