package repetition

import (
	"strings"
	"testing"
)

// piecesOf cuts a text at each "|".
func piecesOf(text string) (p Pieces) {
	for piece := range strings.SplitSeq(text, "|") {
		p.Joined = append(p.Joined, piece...)
		p.Ends = append(p.Ends, len(p.Joined))
	}
	return p
}

// The rates of hits and false alarms are measured on whole streams, in package analyze.
func TestVerdicts(t *testing.T) {
	const sentence = "White light is a mixture of colours"
	for _, c := range []struct {
		judge   func(Pieces) Verdict
		pieces  string
		pattern Pattern
		meant   string
	}{
		{OfDeltas, "White| light| is a| mixture| of| colours", Deltas, sentence},
		{OfDeltas, "White|White light|White light is a|" + sentence, Cumulative, sentence},
		{OfDeltas, "White| light| is a| mixture| of colours|" + sentence, RepeatedFinal, sentence},
		{OfDeltas, "White| light is|White light is a| mixture|White light is a mixture of| colours", Mixed, sentence},
		{OfDeltas, "White|White| light| light| is a| is a| mixture of colours| mixture of colours", Doubled, sentence},
		{OfDeltas, "White|White light| light is a| is a mixture| mixture of| of colours", Overlapping, sentence},
		{OfDeltas, "1|10|100", Undecided, "110100"},
		{OfDeltas, "ha|haha|hahaha|hahahaha|hahahahaha|hahahahahaha|!", Deltas, strings.Repeat("ha", 21) + "!"},
		{OfSnapshots, "1|10|100", Cumulative, "100"},
		{OfArguments, `{"a":|{"a":|1}}`, Deltas, `{"a":{"a":1}}`},
		{OfArguments, `{"a|{"a":1|{"a":1}`, Cumulative, `{"a":1}`},
		{OfArguments, `{"a"|: 1}|{"a":1}`, RepeatedFinal, `{"a":1}`},
	} {
		pieces := piecesOf(c.pieces)
		v := c.judge(pieces)
		if v.Pattern != c.pattern || string(v.Meant) != c.meant {
			t.Errorf("%s: pattern %d and %q, want %d and %q", c.pieces, v.Pattern, v.Meant, c.pattern, c.meant)
		}
		if v.Fresh != nil && len(v.Fresh) != pieces.Len() {
			t.Errorf("%s: %d counts of new bytes for %d pieces", c.pieces, len(v.Fresh), pieces.Len())
		}
	}
}
