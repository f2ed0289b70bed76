package check

import "github.com/tokentape/tokentape/analyze/stream"

var missingFinishReason = &Check{
	ID:      "missing-finish-reason",
	Level:   Warning,
	Summary: "the stream ends without a finish reason",
	Explanation: "The terminator came, but some choice never got a finish reason, so a client cannot tell a complete answer " +
		"from one that hit a limit.",
	Blame:       server,
	Remedy:      "Make the server send a finish reason for every choice before the terminator.",
	FollowsFrom: []*Check{dataAfterEnd, malformedEvent},
	Run: func(s *stream.Stream) *Evidence {
		if s.Ending.Finish == "" || s.Terminator == stream.NoEvent || s.Finished() || s.Has(stream.Failure) {
			return nil
		}
		if s.IsExcerpt() && (!s.ShowsEnd() || len(s.Choices) > 1) {
			return nil
		}
		return at(s.Terminator, "%s comes with no %s before it", s.Ending.Terminator, s.Ending.Finish)
	},
}
