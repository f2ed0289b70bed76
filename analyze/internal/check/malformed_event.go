package check

import "github.com/tokentape/tokentape/analyze/stream"

var malformedEvent = &Check{
	ID:      "malformed-event",
	Level:   Error,
	Summary: "an event is not valid",
	Explanation: "A complete event is neither strict JSON nor the terminator: it has NaN or invalid UTF-8, lacks its " +
		"framing, fails its checksum, or is some other text. An unfinished last event is truncated-stream instead.",
	Blame: server,
	Remedy: "Fix the serialiser. NaN usually comes from a rate computed for no tokens, and stray text from a relay " +
		"that wraps comments as data.",
	Run: marked(stream.Malformed),
}
