package saved

import (
	"strings"

	"github.com/tokentape/tokentape/formats/internal/literal"
)

// loggedEvents is the form of SSE or JSON that has other text in front of it.
const loggedEvents = "events in a log or table"

// maxWrapping is how many objects and strings may hold a chunk.
const maxWrapping = 4

// printedValue adds the pieces that a value is or holds, and reports whether there were any.
func (s *scanner) printedValue(v literal.Value, at origin) bool {
	switch {
	case at.depth > maxWrapping:
		return false
	case v.IsText():
		return s.printedText(v, at)
	case v.Kind == literal.List:
		return s.printedList(v, at)
	case v.Kind != literal.Object:
		return false
	}
	if isLangChainChunk(v) {
		s.addLangChainChunk(v, at)
		return true
	}
	hidden := hiddenIn(v)
	chunk, isPart := s.chunkAround(asSent(v), at)
	if isPart {
		hidden = max(hidden, hidesDetails)
	}
	payload := chunk.JSON()
	if !isReply(payload) {
		return s.wrapper(v, at)
	}
	p := printedPiece(payload, at)
	p.hidden = hidden
	p.isPart = isPart
	p.marks = marksOf(p)
	if p.isError && !p.finishes && p.id == "" && !s.inStream() {
		return false // an exception about some other request
	}
	if !v.Has("type") { // or else each event has a class of its own
		p.track += v.Class
	}
	s.add(p)
	return true
}

func (s *scanner) printedList(v literal.Value, at origin) (found bool) {
	at.depth++
	for _, element := range v.Items {
		if s.printedValue(element, at) {
			found = true
		}
	}
	if found && v.Abridged {
		s.omit()
	}
	return found
}

// inStream reports whether the section's latest piece leaves its stream open.
func (s *scanner) inStream() bool {
	pieces := s.section.pieces
	return len(pieces) > 0 && !pieces[len(pieces)-1].ends && !pieces[len(pieces)-1].finishes
}

// wrapper adds the pieces in the members of an object that is itself no chunk,
// such as a record of a structured log, and reports whether there were any.
func (s *scanner) wrapper(v literal.Value, at origin) (found bool) {
	at.depth++
	at.afterData = false
	for _, key := range []string{"msg", "message", "event", "logger"} {
		name := v.Get(key).Text
		if len(name) <= longestPrefix && !strings.ContainsAny(name, "{[(=") {
			at.label += labelOf(name)
		}
	}
	for _, member := range withoutSnapshot(v).Items {
		inside := at
		inside.label += member.Key + " "
		if s.printedValue(member, inside) {
			found = true
		}
	}
	return found
}

// printedText adds the pieces in a string: a part of a body, or a log's message.
func (s *scanner) printedText(v literal.Value, at origin) (found bool) {
	at.depth++
	text := strings.TrimLeft(v.Text, "\r\n")
	if v.Kind == literal.Bytes || startsEvent(text) || strings.HasPrefix(text, `{"`) || s.bodies.isOpen(at.label) {
		return s.bodyText(v.Text, at)
	}
	at.notation = literal.JSON
	for text != "" {
		rest, isPiece := s.printedLine(text, at)
		found = found || isPiece
		text = rest
	}
	return found
}

// printedDone adds [DONE] if chunks came behind the same label. Elsewhere it is only spoken of.
func (s *scanner) printedDone(at origin) bool {
	track, known := s.tracks[at.label]
	if known {
		p := printedPiece(done, at)
		p.track = track
		s.add(p)
	}
	return known
}

// loggedEvent adds an SSE event that a log shows, if it is a model's or follows one. fields are its lines before the data.
func (s *scanner) loggedEvent(fields, payload string, at origin) bool {
	_, known := s.tracks[at.label]
	if !known && !isReply(payload) {
		return false
	}
	p := printedPiece(payload, at)
	p.sse = true
	p.raw = fields + "data: " + payload + "\n\n"
	p.track = at.label + "data:"
	p.form = loggedEvents
	if at.notation == literal.Python {
		p.form = "printed bytes or strings"
	}
	s.add(p)
	return true
}

func printedPiece(payload string, at origin) piece {
	p := piece{payload: payload, raw: payload, printed: true, label: at.label, track: at.label, counter: at.counter}
	switch {
	case at.notation == literal.Python:
		p.form = "printed Python objects"
		p.track += p.form
	case at.notation == literal.JavaScript:
		p.form = "printed JavaScript objects"
		p.track += p.form
	case at.label != "":
		p.form = loggedEvents
	default:
		p.form = "JSON"
	}
	return p
}
