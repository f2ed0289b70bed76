package check

import (
	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var unexpectedDelta = &Check{
	ID:      "unexpected-delta",
	Level:   Error,
	Summary: "deltas came where snapshots were promised",
	Explanation: "The dialect or the request promises the whole text in each event, but three or more pieces do not extend " +
		"each other, so a client that keeps the last piece shows only the last token. SGLang, and DashScope " +
		"without incremental_output, may send either.",
	Blame:  server,
	Remedy: "Have the client append, and ask for deltas explicitly so that both sides agree.",
	Run: func(s *stream.Stream) *Evidence {
		if s.Dialect.Promise(&s.Request) != dialect.Snapshots {
			return nil
		}
		for _, c := range s.Channels {
			if isWords(c.Type) && c.Pattern == repetition.Deltas && c.Pieces.Len() >= 3 {
				evidence := at(int(c.Events[1]), "the pieces of %s do not extend each other", c.Type)
				evidence.Repeated = c
				evidence.Excerpt = twoPieces(c, 1)
				return evidence
			}
		}
		return nil
	},
}
