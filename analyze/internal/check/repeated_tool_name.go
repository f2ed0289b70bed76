package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var repeatedToolName = &Check{
	ID:      "repeated-tool-name",
	Level:   Warning,
	Summary: "a tool's name is sent again with later fragments",
	Explanation: "A fragment of a call restates the whole name so far. Clients that append, as OpenAI's Python SDK does, get " +
		"readread; tokentape keeps it once. Empty names, a name that comes in pieces, two calls of one tool and a " +
		"repeated id do not count.",
	Blame:       server,
	Remedy:      "Make the server send the name only in a call's first fragment.",
	FollowsFrom: []*Check{duplicateEvent, cumulativeToolArguments},
	Run: func(s *stream.Stream) *Evidence {
		if !s.Has(stream.RepeatedName) || s.Dialect.Promise(&s.Request) != dialect.Deltas {
			return nil
		}
		for _, c := range s.Channels {
			if c.Pattern == repetition.Doubled {
				return nil // every event comes twice
			}
		}
		return marked(stream.RepeatedName)(s)
	},
}
