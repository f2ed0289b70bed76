package check

import "github.com/tokentape/tokentape/analyze/stream"

var missingTerminator = &Check{
	ID:      "missing-terminator",
	Level:   Warning,
	Summary: "the stream ends without its terminator",
	Explanation: "Every choice finished and the body ended cleanly, but the event that should come last did not, or lacks " +
		"the blank line after it. Clients that wait for it report an error or hang.",
	Blame:       server,
	Remedy:      "Make the server send the terminator, or have the client accept the end of the body after a finish reason.",
	FollowsFrom: []*Check{malformedEvent},
	Run: func(s *stream.Stream) *Evidence {
		if s.Ending.Terminator == "" || s.Terminator != stream.NoEvent || !s.Whole || s.Truncated != "" {
			return nil
		}
		if s.Has(stream.Unfinished) {
			return atEnd(s, "the last event has no blank line after it, so SSE clients discard it")
		}
		return atEnd(s, "the body ends with no %s", s.Ending.Terminator)
	},
}
