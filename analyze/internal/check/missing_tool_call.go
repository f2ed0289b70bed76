package check

import (
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var missingToolCall = &Check{
	ID:      "missing-tool-call",
	Level:   Error,
	Summary: "a tool call was promised or required, and none came",
	Explanation: "The finish reason says that a tool was called, or the request forces a call and the reply stops normally, " +
		"and there is no call. An agent then halts with no error. Replies that a limit cut, refusals, and tools that " +
		"the server ran itself do not count.",
	Blame: server,
	Remedy: "Check that the server's tool-call parser fits the model, that it honours tool_choice, and that no gateway " +
		"drops the call.",
	FollowsFrom: []*Check{toolCallLeak, dataAfterEnd},
	Run: func(s *stream.Stream) *Evidence {
		for choice := range normalStops(s) {
			if countCalls(s, choice) > 0 || mayHaveRunTool(s) {
				continue
			}
			switch {
			case dialect.MeaningOf(choice.Reason) == dialect.CalledTool:
				return at(choice.FinishEvent, "the finish reason is %q, and no call came", choice.Reason)
			case s.Request.OffersTools() && s.Request.ForcesTool() && !usedAllTokens(s):
				return at(choice.FinishEvent, "the request forces a tool call, and the reply stops with none")
			}
		}
		return nil
	},
}
