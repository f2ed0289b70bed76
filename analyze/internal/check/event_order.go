package check

import "github.com/tokentape/tokentape/analyze/stream"

var eventOrder = &Check{
	ID:      "event-order",
	Level:   Error,
	Summary: "events break the dialect's order",
	Explanation: "In Anthropic's or the Responses dialect, something comes before the start event, there is a second start, " +
		"a delta is for a block that is not open or is of another type, or the sequence number falls. Official " +
		"SDKs raise errors on these. Pings, unknown events and interleaved items do not count.",
	Blame:  server,
	Remedy: "Fix the translation layer so that it opens the message, then each block, before their deltas.",
	Run:    marked(stream.OutOfOrder),
}
