package scrub

import (
	"bytes"
	"unicode"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// keepers save the findings that rest on what a text says. Each pins the few
// stand-ins that its check needs, and runs only on a stream that has the finding.
var keepers = map[string]func(s *session, decoded *stream.Stream, c *stream.Channel){
	"lost-spaces": (*session).keepWordShapes,
}

func (s *session) keepFindings(findings []string, decoded *stream.Stream) {
	for _, finding := range findings {
		keep := keepers[finding]
		if keep == nil {
			continue
		}
		for _, c := range decoded.Channels {
			if c.Type != dialect.Arguments {
				keep(s, decoded, c)
			}
		}
	}
}

// pinText fixes stand-ins in a channel's meant text. They are by position in its bytes.
func (s *session) pinText(c *stream.Channel, standIns map[int]rune) {
	soFar := s.textRoot
	for i, r := range (spelling{bytes: c.Meant}).characters() {
		soFar = s.extend(s.textRoot, soFar, r)
		if out, isPinned := standIns[i]; isPinned {
			s.pin(soFar, out)
		}
	}
}

// keepWordShapes starts each piece that has a vowel with a y, so that it still looks like a word.
func (s *session) keepWordShapes(_ *stream.Stream, c *stream.Channel) {
	if c.Fresh != nil || bytes.IndexByte(c.Meant, ' ') >= 0 {
		return
	}
	standIns := map[int]rune{}
	start := 0
	for _, end := range c.Pieces.Ends {
		if piece := c.Pieces.Joined[start:end]; bytes.ContainsAny(piece, "aeiouyAEIOUY") && piece[0] < unicode.MaxASCII {
			switch classOf(piece[0]) {
			case lower:
				standIns[start] = 'y'
			case upper:
				standIns[start] = 'Y'
			default:
			}
		}
		start = end
	}
	s.pinText(c, standIns)
}
