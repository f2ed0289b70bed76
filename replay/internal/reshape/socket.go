package reshape

import (
	"iter"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
)

// A socketMessage is what an [Event] has only on a WebSocket, where its Raw is
// a message's payload, and a split is a boundary between two fragments.
type socketMessage struct {
	opcode ws.OpCode
	// endsRead means that the client speaks next. It might wait for this message, which so must not wait for a later one.
	endsRead bool
	// isCut means that its last fragment never comes.
	isCut bool
}

// placeMessages gives the events of a socket their times. Those of one read stay in one.
func placeMessages(events []Event, outlines []stream.EventOutline) {
	for i, outline := range outlines {
		e := &events[i]
		m := outline.Message
		e.Offset = m.At
		e.Splits = m.FragmentEnds
		e.message = &socketMessage{opcode: m.Opcode, endsRead: i+1 == len(events) || outlines[i+1].Message.FollowsClient}
		e.Merged = !e.message.endsRead && m.At.Known && outlines[i+1].Message.At == m.At
		// Clients wait for messages that say nothing of the output, such as the end of a turn.
		if m.Opcode != ws.OpPing && m.Opcode != ws.OpPong {
			e.Role = max(e.Role, Frame)
		}
	}
}

// wireParts yields the bytes of an event as they are sent, in the parts that its splits make. The last is marked.
func (e *Event) wireParts() iter.Seq2[[]byte, bool] {
	return func(yield func(part []byte, isLast bool) bool) {
		from := 0
		if e.message == nil || e.message.opcode.IsData() { // a control frame has no fragments
			for at := range e.splits() {
				if !yield(e.framed(from, at, false), false) {
					return
				}
				from = at
			}
		}
		yield(e.framed(from, len(e.Raw), true), true)
	}
}

func (e *Event) framed(from, to int, isLast bool) []byte {
	if e.message == nil {
		return e.Raw[from:to]
	}
	header := ws.Header{OpCode: e.message.opcode, Fin: isLast && !e.message.isCut}
	if from > 0 {
		header.OpCode = ws.OpContinuation
	}
	return framing.EncodeFrame(header, e.Raw[from:to])
}
