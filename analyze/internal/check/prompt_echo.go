package check

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var promptEcho = &Check{
	ID:      "prompt-echo",
	Level:   Warning,
	Summary: "the answer starts with the prompt",
	Explanation: "The text starts with the whole prompt or last user message, of 20 characters or more, and the request did " +
		"not ask for that. It needs the request, and a request to repeat or proofread a text can fool it.",
	Blame:  model,
	Remedy: "Turn the echo off: for Triton, set exclude_input_in_output in the request or the model's configuration.",
	Run: func(s *stream.Stream) *Evidence {
		const least = 20
		i := slices.IndexFunc(s.Channels, func(c *stream.Channel) bool { return c.Type == dialect.Text })
		if i < 0 || len(s.Channels[i].Meant) < least {
			return nil
		}
		c := s.Channels[i]
		prompt := bytes.TrimSpace(s.LendPrompt())
		if !bytes.HasPrefix(bytes.TrimSpace(c.Meant), prompt) || utf8.RuneCount(prompt) < least || s.Request.WantsEcho() {
			return nil
		}
		return inText(c, 0, "the text starts with all %d characters of the prompt", utf8.RuneCount(prompt))
	},
}
