package check

import (
	"bytes"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

var replacementCharacter = &Check{
	ID:      "replacement-character",
	Level:   Warning,
	Summary: "the text has U+FFFD in it",
	Explanation: "The rebuilt text holds the replacement character, which usually means that a character in several tokens " +
		"was decoded a token at a time. One that a later snapshot resolves, one that is in the prompt, and a " +
		"character that is only split between reads do not count.",
	Blame:  server,
	Remedy: "Make the server hold back a token's bytes until they complete a character.",
	Run: func(s *stream.Stream) *Evidence {
		for _, c := range s.Channels {
			text := c.Meant
			if !s.Whole {
				text = bytes.TrimRight(text, "\ufffd") // a later snapshot might have resolved it
			}
			if i := bytes.Index(text, []byte("\ufffd")); i >= 0 {
				if s.Request.Mentions("\ufffd") {
					return nil
				}
				return inText(c, i, "the %s has %s", c.Type, printable.Count(bytes.Count(text, []byte("\ufffd")), "replacement character"))
			}
		}
		return nil
	},
}
