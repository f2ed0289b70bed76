package reshape

import (
	"bytes"
	"slices"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A Role is the part that an event plays in its stream.
type Role uint8

// The roles. An event has the last that applies.
const (
	Filler  Role = iota // a comment, a ping, or something else that a stream can do without
	Usage               // token counts and no output
	Frame               // opens or closes something, in a dialect whose events have types
	Output              // text, reasoning or a tool call
	Closing             // a finish reason, a closing snapshot, an error or the terminator
)

// A Meaning is what one event says.
type Meaning struct {
	Role   Role
	Pieces []Piece
	// Over means that the stream is complete with this event.
	Over bool
}

// A Piece is a JSON string of output. It lies in Raw[Start:End], between the quotes.
type Piece struct {
	Channel    dialect.Channel
	Start, End int
}

// events calls visit with each event's framing, and the event's position in the stream.
func (s Stream) events(visit func(i int, e *framing.Event) bool) {
	var splitter framing.Splitter
	for i, event := range s.Events {
		splitter.Reset(s.Framing)
		splitter.Write(event.Raw)
		splitter.Close()
		if e := splitter.Next(); e != nil && !e.Comment && !e.Unfinished && !visit(i, e) {
			return
		}
	}
}

// Dialect returns the stream's dialect, which may be [dialect.Unknown].
func (s Stream) Dialect() *dialect.Dialect {
	var doc jsonview.Doc
	_ = doc.Parse(s.Head.RequestBody())
	request := dialect.NewRequest(s.Head.Target(), doc.Root())
	found := dialect.OfFraming(s.Framing, &request)
	var event jsonview.Doc
	s.events(func(_ int, e *framing.Event) bool {
		if found == nil && event.Parse(e.Data) == nil {
			found = dialect.OfEvent(event.Root())
		}
		return found == nil
	})
	if found == nil {
		return dialect.OfRequest(&request, jsonview.Value{})
	}
	return found
}

// Meanings returns one Meaning for each event.
func (s Stream) Meanings() []Meaning {
	meanings := make([]Meaning, len(s.Events))
	if s.Framing == framing.GRPC {
		return meanings
	}
	reader := dialect.Reader{ParseEvery: true}
	reader.Reset(s.Dialect())
	s.events(func(i int, e *framing.Event) bool {
		m, facts := &meanings[i], reader.Read(e)
		if root := reader.Root(); root.Has("type") || root.Has("event_type") || s.Framing == framing.EventStream {
			m.Role = Frame
		}
		for _, fact := range facts {
			m.add(fact, reader.Ending())
			if fact.Kind == dialect.Piece && s.Framing != framing.EventStream {
				m.addPiece(fact, s.Events[i].Raw, e.Data)
			}
		}
		if dialect.IsDone(e) {
			m.Role, m.Over = Closing, true
		}
		return true
	})
	return meanings
}

func (m *Meaning) add(fact dialect.Fact, ending dialect.Ending) {
	switch fact.Kind {
	case dialect.Ping:
		m.Role = Filler
	case dialect.Count:
		m.Role = max(m.Role, Usage)
	case dialect.Piece:
		m.Role = max(m.Role, Output)
	case dialect.ToolCall:
		m.Role = max(m.Role, Frame)
	case dialect.Finish, dialect.Snapshot, dialect.Failure, dialect.End:
		m.Role = Closing
		m.Over = m.Over || fact.Kind == dialect.End || fact.Kind == dialect.Finish && ending.Terminator == ""
	default:
	}
}

// addPiece passes over a piece that does not lie in raw as it is, as in an event of several lines.
func (m *Meaning) addPiece(fact dialect.Fact, raw, data []byte) {
	if at := bytes.Index(raw, data); at >= 0 && fact.Value.Kind() == jsonview.String {
		start, end := fact.Value.Span()
		if end <= len(data) && bytes.Equal(data[start:end], fact.Value.Peek()) {
			m.Pieces = append(m.Pieces, Piece{fact.Channel, at + start + 1, at + end - 1})
			slices.SortFunc(m.Pieces, func(a, b Piece) int { return a.Start - b.Start })
		}
	}
}

// Over reports whether the stream reached its end.
func (s Stream) Over() bool {
	return slices.ContainsFunc(s.Meanings(), func(m Meaning) bool { return m.Over })
}

// Fuse is like [Stream.Only], but the output of the events that go joins that of
// their neighbours, so that the text stays whole.
func (s Stream) Fuse(meanings []Meaning, keep func(i int) bool) Stream {
	type place struct{ event, piece int }
	texts, last, waiting := map[place][]byte{}, map[dialect.Channel]place{}, map[dialect.Channel][]byte{}
	for i, m := range meanings {
		for j, p := range m.Pieces {
			text := s.Events[i].Raw[p.Start:p.End]
			if keep(i) {
				last[p.Channel] = place{i, j}
				text, waiting[p.Channel] = slices.Concat(waiting[p.Channel], text), nil
			}
			if at, ok := last[p.Channel]; ok {
				texts[at] = append(texts[at], text...)
			} else {
				waiting[p.Channel] = append(waiting[p.Channel], text...)
			}
		}
	}
	return s.Map(func(i int, e *Event) {
		for j, p := range slices.Backward(meanings[i].Pieces) {
			if text := texts[place{i, j}]; len(text) > p.End-p.Start {
				at := max(bytes.Index(text, e.Raw[p.Start:p.End]), 0)
				e.Replace(p.End, p.End, text[at+p.End-p.Start:])
				e.Replace(p.Start, p.Start, text[:at])
			}
		}
	}).Only(keep)
}
