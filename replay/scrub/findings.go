package scrub

import (
	"bytes"
	"regexp"
	"unicode"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// keepers save the findings that rest on what a text says. Each pins the few
// stand-ins that its check needs, and runs only on a stream that has the finding.
var keepers = map[string]func(s *session, decoded *stream.Stream, c *stream.Channel){
	"lost-spaces":      (*session).keepWordShapes,
	"stop-string-leak": (*session).keepStopStrings,
	"degenerate-loop":  (*session).keepLoop,
	"tool-call-leak":   (*session).keepCallInJSON,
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

// spellAt adds the characters of text as the stand-ins from a position on.
func spellAt(standIns map[int]rune, position int, text []byte) {
	for i, r := range (spelling{bytes: text}).characters() {
		standIns[position+i] = r
	}
}

// keepStopStrings spells a stop string in the text as it is spelled in the scrubbed request.
func (s *session) keepStopStrings(decoded *stream.Stream, c *stream.Channel) {
	standIns := map[int]rune{}
	for _, stop := range decoded.Request.StopStrings() {
		if position := bytes.Index(c.Meant, []byte(stop)); position >= 0 {
			respelled := []byte(stop)
			replaceStopString(spelling{bytes: respelled})
			spellAt(standIns, position, respelled)
		}
	}
	s.pinText(c, standIns)
}

// keepLoop gives the end of a text one stand-in for each kind of character, so that what repeated still does.
func (s *session) keepLoop(_ *stream.Stream, c *stream.Channel) {
	const enoughForAnyLoop = 4096
	standIns := map[int]rune{}
	for i, r := range (spelling{bytes: c.Meant}).characters() {
		if len(c.Meant)-i <= enoughForAnyLoop {
			standIns[i] = standIn(r, 0)
		}
	}
	s.pinText(c, standIns)
}

// callKey matches the keys of a tool call in JSON, and in its second group a string that follows one.
var callKey = regexp.MustCompile(`"(function|name|arguments|parameters)"\s*:\s*(?:"([^"\\]*)")?`)

// keepCallInJSON keeps the keys of a call that came as text, and names its tool as the scrubbed request does.
func (s *session) keepCallInJSON(decoded *stream.Stream, c *stream.Channel) {
	offered, _ := decoded.Request.ToolNames()
	standIns := map[int]rune{}
	for _, match := range callKey.FindAllSubmatchIndex(c.Meant, -1) {
		spellAt(standIns, match[2], c.Meant[match[2]:match[3]])
		if match[4] < 0 || !offered[string(c.Meant[match[4]:match[5]])] {
			continue
		}
		name := bytes.Clone(c.Meant[match[4]:match[5]])
		s.toolName(spelling{bytes: name}, true)
		spellAt(standIns, match[4], name)
	}
	s.pinText(c, standIns)
}
