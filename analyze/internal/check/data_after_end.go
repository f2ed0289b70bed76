package check

import "github.com/tokentape/tokentape/analyze/stream"

var dataAfterEnd = &Check{
	ID:      "data-after-end",
	Level:   Error,
	Summary: "more arrives after the end",
	Explanation: "An event follows the terminator, or output follows its choice's finish reason. Clients stop reading " +
		"there, so they lose it. That includes Ollama's rows after \"done\":true. Usage before the terminator, other choices, comments, a [DONE] after another " +
		"dialect's terminator, and Gemini or DashScope events that each have a finish reason do not count.",
	Blame:       server,
	Remedy:      "Make the server flush everything before it sends the finish reason, and send one terminator, last.",
	FollowsFrom: []*Check{duplicateEvent},
	Run:         marked(stream.AfterEnd),
}
