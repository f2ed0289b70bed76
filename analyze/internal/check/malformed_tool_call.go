package check

import (
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/printable"
)

var malformedToolCall = &Check{
	ID:      "malformed-tool-call",
	Level:   Error,
	Summary: "a tool call has no name, no id, or a name that was not offered",
	Explanation: "A finished call cannot be run or answered: it has no name, it has no id where the dialect needs one, or its " +
		"name is not among the request's tools. In the Responses API the closing item counts. Fields that are empty " +
		"or late in some fragments do not count, nor do tools that may come from elsewhere: a stored prompt, a tool " +
		"search or an MCP server.",
	Blame: server,
	Remedy: "Check the server's tool-call parser and any translation between APIs. If the model makes names up, turn on " +
		"constrained decoding.",
	FollowsFrom: []*Check{duplicateEvent, eventOrder},
	Run:         findMalformedCall,
}

func findMalformedCall(s *stream.Stream) *Evidence {
	// Fragments that cannot be told apart make calls that were never meant.
	if s.Has(stream.BadCallIndex) {
		return nil
	}
	var offered map[string]bool
	var allOffered bool
	for choice := range shownStops(s) {
		if s.Has(stream.IncompleteCall) {
			return marked(stream.IncompleteCall)(s)
		}
		for c := range s.ChannelsOf(choice) {
			if c.Type != dialect.Arguments || c.Call.BuiltIn || !s.ShowsChannel(c) {
				continue
			}
			if c.Call.ID == "" && !s.ShowsAll(c.FirstEvent-1, c.FirstEvent) { // its first fragment may be left out
				continue
			}
			if offered == nil {
				offered, allOffered = s.Request.ToolNames()
			}
			name := printable.Head(c.Call.Name, 100)
			// Scrubbing can respell the pieces of a name differently from the whole.
			isComparable := allOffered && (!c.Call.NameInPieces || !isScrubbed(s))
			switch {
			case name == "" && !s.Has(stream.OutOfOrder):
				return at(c.FirstEvent, "a call never gets a name")
			case c.Call.ID == "" && c.Call.NeedsID:
				return at(c.FirstEvent, "the call of %q never gets an id, so its result cannot be sent back", name)
			case name != "" && isComparable && !offered[c.Call.Name]:
				return at(c.FirstEvent, "%q is called, and the request offers no tool of that name", name)
			}
		}
	}
	return nil
}
