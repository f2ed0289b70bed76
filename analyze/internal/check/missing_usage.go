package check

import (
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var missingUsage = &Check{
	ID:      "missing-usage",
	Level:   Warning,
	Summary: "usage was asked for and not sent",
	Explanation: "The request set stream_options.include_usage, the stream finished, and no event had token counts. " +
		"Hang-ups and errors do not count.",
	Blame:       server,
	Remedy:      "Check that every gateway passes stream_options on, and keeps the last event, which has no choices.",
	FollowsFrom: []*Check{dataAfterEnd, missingTerminator},
	Run: func(s *stream.Stream) *Evidence {
		_, hasOutputCount := s.Usage.Get(dialect.Output)
		if hasOutputCount || s.Usage.Sum(dialect.Input) > 0 {
			return nil
		}
		if !s.Streamed || !s.ShowsEnd() || s.Truncated != "" || s.Has(stream.Malformed) || !s.Request.WantsUsage() {
			return nil
		}
		return atEnd(s, "the request set include_usage, and no event has usage")
	},
}
