package saved

import (
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// A loggedBody is a body that a program printed as strings or bytes: one for each
// line, each event or each read. A read may end anywhere, even inside a character.
type loggedBody struct {
	at origin
	// line is the start of a line whose end has yet to come.
	line strings.Builder
	// fields are the present event's lines before its data.
	fields strings.Builder
	// afterData means that the last line was data, and was in the same string.
	afterData bool
}

// loggedBodies has a body for each label.
type loggedBodies struct {
	byLabel map[string]*loggedBody
	inOrder []*loggedBody
}

func (b *loggedBodies) isOpen(label string) bool {
	body := b.byLabel[label]
	return body != nil && strings.HasPrefix(body.line.String(), "d")
}

func (b *loggedBodies) get(at origin) *loggedBody {
	body := b.byLabel[at.label]
	if body == nil {
		if b.byLabel == nil {
			b.byLabel = map[string]*loggedBody{}
		}
		body = &loggedBody{at: at}
		b.byLabel[at.label] = body
		b.inOrder = append(b.inOrder, body)
	}
	return body
}

// bodyText takes the next string of a body, and reports whether the body is a model's.
func (s *scanner) bodyText(text string, at origin) bool {
	b := s.bodies.get(at)
	// Where the strings are lines, they have lost their endings.
	startsLine := text == "" || startsEvent(text) || strings.HasPrefix(text, `{"`) && strings.HasSuffix(b.line.String(), "}")
	if startsLine && b.line.Len() > 0 {
		s.bodyLine(b)
	}
	b.afterData = false
	for {
		part, rest, ended := strings.Cut(text, "\n")
		b.line.WriteString(part)
		isWholeLine := b.line.Len() == len(part) && isWhole(strings.TrimSpace(strings.TrimPrefix(part, "data:")))
		if ended || isWholeLine {
			s.bodyLine(b)
		}
		if !ended {
			break
		}
		text = rest
	}
	_, isModels := s.tracks[at.label]
	return isModels || b.fields.Len() > 0 || startsEvent(b.line.String())
}

// bodyLine takes the line that the body has gathered.
func (s *scanner) bodyLine(b *loggedBody) {
	line := strings.TrimSuffix(b.line.String(), "\r")
	b.line.Reset()
	data, isData := strings.CutPrefix(line, "data:")
	switch {
	case line == "":
		b.afterData = false
	case isData:
		if last := s.last(); b.afterData && last != nil {
			last.raw = strings.TrimSuffix(last.raw, "\n") // the server sent no blank line
		}
		b.afterData = s.loggedEvent(b.fields.String(), strings.TrimSpace(data), b.at)
		b.fields.Reset()
	case strings.HasPrefix(line, "event:") || strings.HasPrefix(line, "id:"):
		b.fields.WriteString(line + "\n")
	case line == done:
		s.printedDone(b.at)
	case strings.HasPrefix(line, "{"):
		s.printedValue(literal.Parse(line).Value, b.at)
	}
}

// endBodies takes the lines that never got an end. An event that was cut stays cut.
func (s *scanner) endBodies() {
	bodies := s.bodies.inOrder
	s.bodies = loggedBodies{}
	for _, b := range bodies {
		before := len(s.section.pieces)
		s.bodyLine(b)
		if last := s.last(); len(s.section.pieces) > before && last != nil && !isWhole(last.payload) {
			last.raw = strings.TrimRight(last.raw, "\n")
		}
	}
}
