package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
)

var mixedMode = &Check{
	ID:      "mixed-mode",
	Level:   Error,
	Summary: "some events are deltas and others repeat all the text",
	Explanation: "From the third piece on, some pieces start with all the text so far and others do not. Neither appending " +
		"nor keeping the last piece gives the answer. A sentence that the model says twice, token by token, does " +
		"not count.",
	Blame: server,
	Remedy: "Look for a retry, a reconnection or a second code path that sends the accumulated text. A client can " +
		"replace its text when a piece starts with all of it.",
	Run: func(s *stream.Stream) *Evidence {
		return repeating(s, isWords, "a piece of %s starts with all the text so far, among others that are deltas", repetition.Mixed)
	},
}
