package check

import "github.com/tokentape/tokentape/analyze/stream"

var responseIDChange = &Check{
	ID:      "response-id-change",
	Level:   Warning,
	Summary: "the response's id changes within the stream",
	Explanation: "Events of chat or completions have different ids, or the Responses API's first and last events do. OpenAI's " +
		"Go SDK drops every chunk whose id is not the first one's. Empty and absent ids, those of errors, of items " +
		"and of SSE do not count.",
	Blame:  server,
	Remedy: "Make the server choose one id for the response, and use it in keep-alive and usage events too.",
	Run:    marked(stream.IDChange),
}
