package check

import "github.com/tokentape/tokentape/analyze/stream"

var eventOrder = &Check{
	ID:      "event-order",
	Level:   Error,
	Summary: "events break the dialect's order",
	Explanation: "In Anthropic's or the Responses dialect, something comes before the start event, there is a second start, " +
		"a delta is for a block that is not open or is of another type, or the sequence number falls; an Anthropic " +
		"block's index is reused or skipped, or a block stops that never started; or Responses text comes with no " +
		"content_part.added. Official SDKs raise errors on these, or mix blocks up. Pings, unknown events, absent " +
		"indexes, interleaved items and a resumed stream do not count.",
	Blame:       server,
	Remedy:      "Fix the translation layer so that it opens the message, then each block, before their deltas.",
	FollowsFrom: []*Check{duplicateEvent},
	Run:         marked(stream.OutOfOrder),
}
