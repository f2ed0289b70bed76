package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var cumulativeToolArguments = &Check{
	ID:      "cumulative-tool-arguments",
	Level:   Error,
	Summary: "a tool call's arguments are sent again",
	Explanation: "The joined fragments of a call's arguments are not JSON, because each restates the ones before or the " +
		"last restates them all. Fragments whose join parses never count, however alike they are.",
	Blame: server,
	Remedy: "Make the server send each part of the arguments once. Until then, have the client use the last fragment " +
		"when the join does not parse.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, isArguments, "a fragment of %s restates the ones before", repetition.Cumulative, repetition.RepeatedFinal, repetition.Mixed)
	},
}
