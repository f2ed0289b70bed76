package check

import "github.com/tokentape/tokentape/analyze/stream"

var truncatedStream = &Check{
	ID:      "truncated-stream",
	Level:   Error,
	Summary: "the stream was cut short",
	Explanation: "The body stopped with neither a finish reason nor a terminator, or in the middle of an event, or the " +
		"connection to the server failed. A client that hung up, an error that was reported, and a finish for " +
		"length do not count.",
	Blame: server,
	Remedy: "Look for a crash or restart of the server, and for idle or total time-outs on the way to it. Have the " +
		"client treat a missing ending as a failure.",
	FollowsFrom: []*Check{malformedEvent},
	Run: func(s *stream.Stream) *Evidence {
		if s.Truncated == "" {
			return nil
		}
		return &Evidence{Event: len(s.Events) - 1, Message: s.Truncated}
	},
}
