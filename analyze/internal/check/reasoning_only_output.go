package check

import (
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var reasoningOnlyOutput = &Check{
	ID:      "reasoning-only-output",
	Level:   Warning,
	Summary: "a normal finish with reasoning and no answer",
	Explanation: "The reply stops normally with reasoning, no tool call, and no text but white space, so the user sees " +
		"nothing. Replies that a limit or an error ended, and requests with stop strings, do not count.",
	Blame: model,
	Remedy: "Check that the server's reasoning parser fits the model and its template: one that waits for a closing tag " +
		"files the whole answer as reasoning.",
	FollowsFrom: []*Check{missingToolCall, dataAfterEnd},
	Run: func(s *stream.Stream) *Evidence {
		for choice := range normalStops(s) {
			if says(s, choice, stream.IsText) || countCalls(s, choice) > 0 || !says(s, choice, dialect.ChannelType.IsReasoning) {
				continue
			}
			if mayHaveRunTool(s) || choice.MetStopString() || len(s.Request.StopStrings()) > 0 || usedAllTokens(s) {
				return nil
			}
			return at(choice.FinishEvent, "the reply finishes normally, and all that it says is reasoning")
		}
		return nil
	},
}
