package check

import "github.com/tokentape/tokentape/analyze/stream"

var coalescedEvents = &Check{
	ID:          "coalesced-events",
	Level:       Note,
	Summary:     "several events arrive in one read",
	Explanation: "One read completes two or more events. They get the same time, so the gap between them is 0.",
	Blame:       nobody,
	Remedy:      "Have the client parse every event in a read. tokentape repro tests that it does.",
	FollowsFrom: []*Check{bufferedStream},
	Run:         counted(stream.Coalesced, "read", "completed more than one event"),
}
