package check

import (
	"bytes"
	"unicode/utf8"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

var finalTextMismatch = &Check{
	ID:      "final-text-mismatch",
	Level:   Error,
	Summary: "the closing snapshot differs from the deltas",
	Explanation: "The dialect restates an item's text at its end, and that differs from the joined deltas, so streaming and " +
		"non-streaming readers see different answers. White space at the edges does not count; nor, for TGI, a " +
		"prompt in front or a trimmed stop string.",
	Blame: server,
	Remedy: "Look for deltas that are dropped or held back and never flushed, or for processing that only the final " +
		"text gets.",
	FollowsFrom: []*Check{duplicateEvent, eventOrder, dataAfterEnd, lostSpaces, replacementCharacter},
	Run: func(s *stream.Stream) *Evidence {
		if s.Has(stream.Malformed) {
			return nil // a delta may be in the bad event
		}
		for _, c := range s.Channels {
			for _, restated := range c.Restatements {
				if s.HidesDeltas(c, restated.Event) {
					continue
				}
				deltas, whole := bytes.TrimSpace(c.Meant), bytes.TrimSpace(restated.Text)
				if agree(deltas, whole, restated.LooseEdges) || c.Type == dialect.Arguments && repetition.SameJSON(deltas, whole) {
					continue
				}
				if restated.LooseEdges {
					whole = withoutPrompt(whole, deltas)
				}
				common := repetition.CommonPrefix(deltas, whole)
				for common > 0 && common < len(whole) && !utf8.RuneStart(whole[common]) {
					common--
				}
				evidence := at(restated.Event, "the final %s has %d bytes and the deltas %d; they part at byte %d", c.Type, len(whole), len(deltas), common)
				evidence.Excerpt = "deltas " + around(deltas, common) + ", final " + around(whole, common)
				return evidence
			}
		}
		return nil
	},
}

// withoutPrompt starts a snapshot where the deltas do, if that can be found.
func withoutPrompt(whole, deltas []byte) []byte {
	const opening = 32
	return whole[max(bytes.Index(whole, deltas[:min(len(deltas), opening)]), 0):]
}

func agree(deltas, whole []byte, looseEdges bool) bool {
	if !looseEdges {
		return bytes.Equal(deltas, whole)
	}
	// What follows the common part must be nothing in the snapshot, and no more than a stop string in the deltas.
	const longestStop = 32
	for trimmed := 0; trimmed <= min(longestStop, len(deltas)/2); trimmed++ {
		if bytes.HasSuffix(whole, deltas[:len(deltas)-trimmed]) {
			return true
		}
	}
	return len(deltas) <= longestStop && bytes.HasPrefix(deltas, whole)
}
