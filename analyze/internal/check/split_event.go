package check

import "github.com/tokentape/tokentape/analyze/stream"

var splitEvent = &Check{
	ID:          "split-event",
	Level:       Note,
	Summary:     "an event is split between reads",
	Explanation: "A read ends in the middle of an event. Any network may do that at any time.",
	Blame:       nobody,
	Remedy:      "Have the client buffer until an event is complete. tokentape repro tests that it does.",
	FollowsFrom: []*Check{bufferedStream},
	Run:         counted(stream.SplitEvent, "read", "ended inside an event"),
}
