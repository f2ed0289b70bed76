package stream

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// An Outline is a decoded response for those who rewrite its bytes. It has
// every event of the body, whatever the dialect and whichever generation it is for.
type Outline struct {
	// Stream is the first generation.
	Stream *Stream
	// Body is the response's, decompressed.
	Body   []byte
	Events []EventOutline

	// bodyErr is why the body could not be decompressed to its end.
	bodyErr error
}

// An EventOutline says where an event lies in the body, and what it holds.
type EventOutline struct {
	Start, End int
	// Facts are the kinds of fact that it states.
	Facts []dialect.FactKind
	// Channels are those that it opens, adds to, restates or finishes.
	Channels []dialect.Channel
	// Pieces are in the order of their bytes. One that is not spelled out in the
	// body, as in base64 or in an event of several lines, is left out.
	Pieces []PieceSpan
	// Typed means that the event names its own type, as those that open and close blocks do.
	Typed bool
	// Sentinel means that it is [DONE].
	Sentinel bool
	// Message is set on a WebSocket.
	Message *MessageOutline
}

// A MessageOutline is what an event has only as a message of a WebSocket.
type MessageOutline struct {
	Opcode ws.OpCode
	At     tape.Offset
	// FragmentEnds are the places in the payload where a fragment ends, but for the last.
	FragmentEnds []int
	// FollowsClient means that the client sent something since the server's last message.
	FollowsClient bool
}

// A PieceSpan is the inside of a JSON string of output, counted from the start of its event.
type PieceSpan struct {
	Channel    dialect.Channel
	Start, End int
}

// Outline decodes x as Read does, and also notes where things are. It fails if
// the body is damaged or beyond a limit; one that is only cut short is outlined.
func (r *Reader) Outline(x *tape.Exchange) (*Outline, error) {
	outline := new(Outline)
	if framing.IsSocket(x) {
		outline.Stream = r.Read(x)[0]
		return outline, outline.outlineSocket()
	}
	parseEvery := r.ParseEvery
	r.outline = outline
	r.ParseEvery = true // or a value's span might be an earlier event's
	outline.Stream = r.Read(x)[0]
	r.outline = nil
	r.ParseEvery = parseEvery

	if errors.Is(outline.bodyErr, io.ErrUnexpectedEOF) {
		outline.bodyErr = nil
	}
	return outline, cmp.Or(outline.bodyErr, r.splitter.Err())
}

func (o *Outline) begin(chunks []tape.Chunk, bodyErr error) {
	o.Body = (&tape.Exchange{Chunks: chunks}).Body()
	o.Events = nil
	o.bodyErr = bodyErr
}

// noting returns visit, made to add each event to the outline first.
func (o *Outline) noting(visit func(e *framing.Event, chunk int)) func(*framing.Event, int) {
	return func(e *framing.Event, chunk int) {
		o.Events = append(o.Events, EventOutline{Start: int(e.Start), End: int(e.End)})
		visit(e, chunk)
	}
}

// factsOf decodes an event, and describes it in the outline if one is wanted.
func (r *Reader) factsOf(e *framing.Event) []dialect.Fact {
	facts := r.events.Read(e)
	if r.outline != nil {
		r.outline.describe(e, r.events.Root(), facts)
	}
	return facts
}

func (o *Outline) describe(e *framing.Event, root jsonview.Value, facts []dialect.Fact) {
	event := &o.Events[len(o.Events)-1]
	event.Typed = root.Has("type") || root.Has("event_type")
	event.Sentinel = dialect.IsDone(e)
	// Lines that are read as events of their own share one outline, so look past those already seen.
	seen := 0
	if n := len(event.Pieces); n > 0 {
		seen = event.Pieces[n-1].End
	}
	dataAt := bytes.Index(o.Body[event.Start+seen:event.End], e.Data)
	known := len(event.Pieces)
	for _, fact := range facts {
		event.Facts = append(event.Facts, fact.Kind)
		switch fact.Kind {
		case dialect.Piece, dialect.Snapshot, dialect.ToolCall, dialect.Signature, dialect.Finish:
			event.Channels = append(event.Channels, fact.Channel)
		default:
		}
		if fact.Kind == dialect.Piece && dataAt >= 0 && isStringIn(e.Data, fact.Value) {
			start, end := fact.Value.Span()
			offset := seen + dataAt
			event.Pieces = append(event.Pieces, PieceSpan{fact.Channel, offset + start + 1, offset + end - 1})
		}
	}
	slices.SortFunc(event.Pieces[known:], func(a, b PieceSpan) int { return a.Start - b.Start })
}

// isStringIn tells a string of data from one of a document that was wrapped in it.
func isStringIn(data []byte, v jsonview.Value) bool {
	if v.Kind() != jsonview.String {
		return false
	}
	start, end := v.Span()
	return end <= len(data) && bytes.Equal(data[start:end], v.Peek())
}
