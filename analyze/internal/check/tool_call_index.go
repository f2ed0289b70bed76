package check

import "github.com/tokentape/tokentape/analyze/stream"

var toolCallIndex = &Check{
	ID:      "tool-call-index",
	Level:   Error,
	Summary: "tool calls cannot be told apart by index",
	Explanation: "In openai-chat, one index gets a second, different id or function, or a call comes in several fragments " +
		"with no index. Clients join fragments by index, so they merge the calls or fail. Interleaved calls, repeated or " +
		"empty ids, and indexes that start at 1 do not count.",
	Blame:  server,
	Remedy: "Give each call its own index, and put it on every fragment.",
	Run:    marked(stream.BadCallIndex),
}
