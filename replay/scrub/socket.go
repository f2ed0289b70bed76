package scrub

import (
	"bytes"
	"slices"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// becomeSocket has both bodies read as frames from now on. It returns the
// response's headers for a socket without compression, which is how it is stored.
func (s *session) becomeSocket(response tape.Headers) tape.Headers {
	s.request = &body{session: s, isRequest: true, frames: framing.NewSocketReader(response)}
	s.response = &body{session: s, frames: framing.NewSocketReader(response)}
	s.endpoint = dialect.OfSocketRequest(&s.asked)
	return framing.WithoutSocketExtensions(response)
}

// addFrames takes a chunk of a WebSocket, which is already among the held bytes.
func (b *body) addFrames(chunk []byte) {
	b.frames.Write(chunk)
	for m := b.frames.Next(); m != nil && !b.opaque; m = b.frames.Next() {
		b.socketMessage(m)
		b.replaceFrames(m)
	}
	if b.frames.Err() != nil {
		b.giveUp()
	}
}

// replaceFrames puts a scrubbed message in place of the frames that carried it.
func (b *body) replaceFrames(m *framing.SocketMessage) {
	heldAt := func(offset int64) int { return b.clean + int(offset-b.cleanOffset) }
	last := m.Frames[len(m.Frames)-1]
	bytesAfter := len(b.held) - heldAt(last.End)
	// Going backwards, a frame that changes its size moves none that are still to be replaced.
	for i, plain := range slices.Backward(m.PlainFrames()) {
		start, end := heldAt(m.Frames[i].Start), heldAt(m.Frames[i].End)
		b.replaceHeld(start, end, plain)
	}
	switch end := len(b.held) - bytesAfter; {
	case !b.frames.InFragments():
		b.clean = end
		b.cleanOffset = last.End
	case end != heldAt(last.End):
		b.giveUp() // a control frame between fragments had its length misspelled, and has moved them
	}
}

// blankUnfinishedMessage keeps the start of the first header, so that the socket still ends inside a message.
func (b *body) blankUnfinishedMessage() {
	const flagsAndLength, compressedFlag = 2, 0x40
	rest := b.held[b.clean:]
	if len(rest) == 0 {
		return
	}
	rest[0] &^= compressedFlag
	header, err := ws.ReadHeader(bytes.NewReader(rest))
	if err != nil {
		clear(rest[min(flagsAndLength, len(rest)):])
		return
	}
	// Whatever frames follow, they become part of one that never ends.
	header.Length = max(header.Length, int64(len(rest)))
	var start bytes.Buffer
	_ = ws.WriteHeader(&start, ws.Header{OpCode: header.OpCode, Fin: header.Fin, Masked: header.Masked, Length: header.Length})
	blank(rest)
	copy(rest, start.Bytes())
}

// socketMessage scrubs a message's payload in place.
func (b *body) socketMessage(m *framing.SocketMessage) {
	const codeSize = 2
	switch {
	case m.Opcode == ws.OpClose && len(m.Data) >= codeSize:
		copy(m.Data[codeSize:], b.errorText(string(m.Data[codeSize:])))
	case m.Opcode.IsControl() || !b.socketJSON(m.Data):
		blank(m.Data)
	}
}

// socketJSON reports false if data is not JSON.
func (b *body) socketJSON(data []byte) bool {
	var doc jsonview.Doc
	if doc.Parse(data) != nil {
		return false
	}
	root := doc.Root()
	if b.dialect == nil {
		b.dialect = dialect.OfSocketMessage(root)
	}
	spoken := b.endpoint
	if b.dialect != nil {
		spoken = b.dialect
	}

	w := walker{session: b.session, data: data, isRequest: b.isRequest, media: dialect.MediaIn(root)}
	at := place{layout: layouts["unknown-socket"], path: b.path()}
	switch {
	case !spoken.IsKnown():
	case b.isRequest:
		at.layout = layouts["socket-request"]
	default:
		at.layout = replyLayout(spoken, true)
		w.outputs = b.outputsAmong(b.decodeMessage(spoken, data, root))
	}
	w.value(root, at)
	return true
}

func (b *body) decodeMessage(spoken *dialect.Dialect, data []byte, root jsonview.Value) []dialect.Fact {
	if b.decoder.dialect != spoken {
		b.decoder.dialect = spoken
		b.decoder.messages = spoken.NewSocketDecoder()
	}
	return b.decoder.messages.Read(data, root)
}

// silence replaces sound or an image in base64 with as many zeros.
func silence(encoded []byte) {
	for i := range bytes.TrimRight(encoded, "=") {
		encoded[i] = 'A'
	}
}
