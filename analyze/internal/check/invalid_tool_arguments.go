package check

import (
	"bytes"
	"encoding/json"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

var invalidToolArguments = &Check{
	ID:      "invalid-tool-arguments",
	Level:   Error,
	Summary: "a finished tool call's arguments are not JSON",
	Explanation: "The call finished normally and its joined arguments do not parse. Empty arguments, tools that take free " +
		"text, and calls cut by a token limit or a hang-up do not count.",
	Blame: model,
	Remedy: "Check the server's tool-call parser, which often drops the last fragment, or turn on constrained " +
		"decoding.",
	FollowsFrom: []*Check{duplicateEvent, eventOrder, dataAfterEnd},
	Run: func(s *stream.Stream) *Evidence {
		if s.Truncated != "" || s.Has(stream.BadCallIndex) || s.Has(stream.Malformed) {
			return nil
		}
		for _, c := range s.Channels {
			mustParse := c.Type == dialect.Arguments && !c.Call.FreeText && len(bytes.TrimSpace(c.Meant)) > 0
			if !mustParse || !s.ShowsChannel(c) || !s.Choice(c.Choice).EndedNaturally() || json.Valid(c.Meant) {
				continue
			}
			if usedAllTokens(s) {
				return nil
			}
			evidence := at(int(c.Events[len(c.Events)-1]), "the arguments of %q do not parse: %v", c.Call.Name, json.Unmarshal(c.Meant, new(any)))
			evidence.Excerpt = printable.Tail(string(c.Meant), 80)
			return evidence
		}
		return nil
	},
}
