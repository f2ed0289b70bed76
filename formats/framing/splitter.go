// Package framing cuts a body into events, however it was cut into chunks. It
// is shared between tokentape's folders and is not API.
package framing

import (
	"bytes"
	"fmt"
)

// MaxEvent is the size of the largest event that is read. Analysing one takes several times its size.
const MaxEvent = 128 << 20

// A Kind is a way of delimiting events.
type Kind uint8

// The framings.
const (
	Undecided   Kind = iota
	SSE              // server-sent events
	JSON             // values one after another, with or without line ends
	JSONArray        // the elements of one array
	GRPC             // length-prefixed messages
	EventStream      // AWS's binary frames
	WebSocket        // messages, which a SocketReader finds and a Splitter does not
)

// An Event is one SSE event or comment, JSON value or binary message. Its bytes
// are valid until the next call on its Splitter.
type Event struct {
	// Data is the payload. Several SSE data lines are joined with line feeds.
	Data []byte
	// Name is SSE's event field, or an AWS frame's event or exception type.
	Name []byte
	// ID is the event's own SSE id field.
	ID []byte
	// Start and End delimit the event, framing included, in the body.
	Start, End int64
	// Defect says what is wrong with the framing, if anything.
	Defect string

	Comment    bool // an SSE comment, whose text is Data
	Multiline  bool // there were several SSE data lines
	Exception  bool // an AWS error or exception frame
	Compressed bool // a gRPC message under grpc-encoding
	Unfinished bool // the body ended inside the event
}

// A Splitter finds events in a body that arrives in chunks. The zero value
// recognises the framing from the first bytes.
//
// Call Write, then Next until it returns nil, and so on; at the end of the
// body call Close, then Next again.
type Splitter struct {
	kind   Kind
	window []byte // the bytes not yet consumed: the caller's chunk, or part of held
	held   []byte
	isHeld bool
	offset int64 // of window in the body
	closed bool
	err    error
	event  Event
	last   envelope

	sse  sseState
	json jsonState
	// searched is how much of the window is known to start no AWS frame.
	searched int
}

// Reset prepares for a new body, in a framing that may be Undecided.
func (s *Splitter) Reset(kind Kind) {
	*s = Splitter{kind: kind, held: s.held[:0], sse: sseState{joined: s.sse.joined[:0]}}
}

// Kind returns the framing, which is decided by the time of the first event.
func (s *Splitter) Kind() Kind { return s.kind }

// Err reports an event over the size limit, after which there are no more events.
func (s *Splitter) Err() error { return s.err }

// Pending reports whether the bytes so far end inside an event.
func (s *Splitter) Pending() bool { return len(s.window) > 0 }

// Write adds a chunk, which must stay unchanged until Next returns nil.
func (s *Splitter) Write(chunk []byte) {
	if len(s.window) == 0 {
		s.window = chunk
		s.isHeld = false
		s.last = envelope{chunk: chunk, offset: s.offset}
		return
	}
	s.last = envelope{}
	s.hold()
	if need := len(s.held) + len(chunk); need > cap(s.held) {
		// Doubling leaves less garbage behind a huge event than append's own growth.
		room := max(need, min(2*len(s.held), MaxEvent+MaxEvent/16))
		s.held = append(make([]byte, 0, room), s.held...)
	}
	s.held = append(s.held, chunk...)
	s.window = s.held
}

// Close marks the end of the body.
func (s *Splitter) Close() { s.closed = true }

// Next returns the next event, or nil if more bytes are needed.
func (s *Splitter) Next() *Event {
	if len(s.window) == 0 && !s.closed {
		return nil
	}
	if s.err == nil && s.split() {
		size := s.event.End - s.event.Start
		if size <= MaxEvent {
			s.last.events++
			return &s.event
		}
		s.refuse(size)
	}
	if len(s.window) > MaxEvent {
		s.refuse(int64(len(s.window)))
	}
	if s.err != nil {
		s.window = nil
	}
	s.hold()
	return nil
}

func (s *Splitter) split() bool {
	if s.kind == Undecided {
		s.kind = sniff(s.window, s.closed)
	}
	switch s.kind {
	case SSE:
		return s.splitSSE()
	case JSON, JSONArray:
		return s.splitJSON()
	case GRPC:
		return s.splitGRPC()
	case EventStream:
		return s.splitEventStream()
	default:
		return false
	}
}

// hold moves the window to the start of the Splitter's own buffer.
func (s *Splitter) hold() {
	if !s.isHeld || len(s.window) != len(s.held) {
		s.held = append(s.held[:0], s.window...)
		s.window = s.held
		s.isHeld = true
	}
}

func (s *Splitter) skip(n int) {
	s.window = s.window[n:]
	s.offset += int64(n)
}

// emit makes the first n bytes of the window the event's span.
func (s *Splitter) emit(n int) bool {
	s.event.Start = s.offset
	s.skip(n)
	s.event.End = s.offset
	return true
}

// emitRest yields what is left at the end of the body as an unfinished event.
func (s *Splitter) emitRest() bool {
	if !s.closed || len(s.window) == 0 {
		return false
	}
	s.event = Event{Data: s.window, Unfinished: true}
	return s.emit(len(s.window))
}

func (s *Splitter) refuse(size int64) {
	s.err = fmt.Errorf("an event of at least %d bytes is over the limit of %d MiB", size, MaxEvent>>20)
}

const byteOrderMark = "\ufeff"

// skipByteOrderMark reports false if it cannot yet tell whether there is one.
func (s *Splitter) skipByteOrderMark() bool {
	if s.offset > 0 {
		return true
	}
	if bytes.HasPrefix(s.window, []byte(byteOrderMark)) {
		s.skip(len(byteOrderMark))
		return true
	}
	return s.closed || !bytes.HasPrefix([]byte(byteOrderMark), s.window)
}

// sniff tells the framing from the start of a body, if there is enough of it.
func sniff(head []byte, whole bool) Kind {
	if len(head) > 0 && head[0] <= 1 {
		switch {
		case len(head) >= preludeSize && validPrelude(head):
			return EventStream
		case len(head) >= preludeSize || whole:
			return GRPC
		}
		return Undecided
	}
	// Keep-alive white space can be long. Looking only so far keeps sniffing linear.
	const maxSpace = 4096
	text := bytes.TrimPrefix(head, []byte(byteOrderMark))
	start := 0
	for start < len(text) && start < maxSpace && isSpace(text[start]) {
		start++
	}
	switch {
	case start == maxSpace:
		return JSON
	case start == len(text) || !whole && bytes.HasPrefix([]byte(byteOrderMark), head):
		return Undecided
	case text[start] == '{':
		return JSON
	case text[start] != '[':
		return SSE
	case start+1 == len(text) && !whole:
		return Undecided
	case bytes.HasPrefix(text[start:], []byte("[D")): // a lone [DONE]
		return SSE
	default:
		return JSONArray
	}
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }
