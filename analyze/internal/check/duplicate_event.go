package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var duplicateEvent = &Check{
	ID:      "duplicate-event",
	Level:   Error,
	Summary: "events are delivered twice",
	Explanation: "An event comes again with the same bytes and the same sequence number, token index or SSE id; or, where " +
		"there is no such number, every piece comes in an identical pair. Identical neighbours alone do not count, " +
		"since a repeated word gives identical events too.",
	Blame: server,
	Remedy: "Look for a handler that is registered twice, or a reconnection that resumes too early. A client can drop " +
		"numbers that it has seen.",
	Run: func(s *stream.Stream) *Evidence {
		if evidence := marked(stream.Duplicate)(s); evidence != nil {
			return evidence
		}
		return repeating(s, isAnything, "every piece of %s comes twice", repetition.Doubled)
	},
}
