package check

import (
	"slices"

	"github.com/tokentape/tokentape/analyze/stream"
)

var emptyOutput = &Check{
	ID:      "empty-output",
	Level:   Warning,
	Summary: "a normal finish with nothing in it",
	Explanation: "The generation finished normally with no text, reasoning or tool call. Errors, hang-ups, refusals, " +
		"limits, filters and Ollama's load calls do not count.",
	Blame: model,
	Remedy: "Check the chat template and the stop strings, and whether a parser swallowed the output. Have the client " +
		"retry or report it.",
	FollowsFrom: []*Check{missingToolCall, dataAfterEnd},
	Run: func(s *stream.Stream) *Evidence {
		if len(s.Outputs) > 0 || !s.ShowsNoFailure() || !s.ShowsReply() {
			return nil
		}
		mayHaveOtherOutput := s.Has(stream.Opaque) || s.Has(stream.Malformed) || s.Input != nil || len(s.Tensors) > 0
		lacksFinish := s.Ending.Finish != "" && !s.Finished()
		wasStopped := slices.ContainsFunc(s.Choices, func(c stream.Choice) bool { return !c.EndedNaturally() })
		if mayHaveOtherOutput || lacksFinish || wasStopped {
			return nil
		}
		return atEnd(s, "the reply finishes normally and is empty")
	},
}
