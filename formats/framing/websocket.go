package framing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/tape"
)

// The limits of one WebSocket message.
const (
	MaxSocketMessage = 64 << 20
	maxFragments     = 1 << 18
)

// A SocketMessage is one message of a WebSocket, or one control frame.
type SocketMessage struct {
	Opcode ws.OpCode
	// Data is the payload: unmasked, joined and decompressed.
	Data []byte
	// Frames are those that carried it. Control frames may lie between them.
	Frames []SocketFrame
}

// A SocketFrame is a frame's header, and its place among the bytes of its direction.
type SocketFrame struct {
	ws.Header
	Start, End int64
}

// A SocketReader finds the messages in one direction of a WebSocket.
//
// Call Write, then Next until it returns nil, and so on.
type SocketReader struct {
	// window is the bytes not yet consumed: the caller's chunk, or part of held.
	window, held []byte
	isHeld       bool
	offset       int64
	header       bytes.Reader

	// message is the data message that is being put together, in payload.
	message, control SocketMessage
	payload          []byte
	isFragmented     bool
	// inflater is nil unless the handshake agreed on compression.
	inflater *socketInflater
	err      error
}

// NewSocketReader returns a reader for either direction of the socket that a response opened.
// Only the response says whether messages are compressed, since clients also offer that in vain.
func NewSocketReader(response tape.Headers) *SocketReader {
	r := new(SocketReader)
	for _, h := range response {
		if strings.EqualFold(h.Name, SocketExtensionsHeader) && strings.Contains(strings.ToLower(h.Value), "permessage-deflate") {
			r.inflater = newSocketInflater()
		}
	}
	return r
}

// SocketExtensionsHeader is the header by which a handshake agrees on compression.
const SocketExtensionsHeader = "sec-websocket-extensions"

// Write adds a chunk, which must stay unchanged until Next returns nil.
func (r *SocketReader) Write(chunk []byte) {
	switch {
	case r.err != nil:
	case len(r.window) == 0:
		r.window = chunk
		r.isHeld = false
	default:
		r.hold()
		r.held = append(r.held, chunk...)
		r.window = r.held
	}
}

// hold moves the unconsumed bytes to the start of held.
func (r *SocketReader) hold() {
	if r.isHeld && len(r.window) == len(r.held) {
		return
	}
	r.held = append(r.held[:0], r.window...)
	r.window = r.held
	r.isHeld = true
}

// Err reports bytes that are not frames, or a message over a limit. No message comes after it.
func (r *SocketReader) Err() error { return r.err }

// Pending reports whether the bytes so far end inside a message.
func (r *SocketReader) Pending() bool { return len(r.window) > 0 || r.isFragmented }

// Unfinished returns what can be read of a message inside which the bytes end. It must be the last call.
func (r *SocketReader) Unfinished() []byte {
	var payload []byte
	isCompressed := false
	if r.isFragmented {
		payload = r.payload
		isCompressed = r.message.Frames[0].Rsv1()
	}
	r.header.Reset(r.window)
	if header, err := ws.ReadHeader(&r.header); err == nil {
		payload = appendUnmasked(payload, r.window[len(r.window)-r.header.Len():], header)
		isCompressed = isCompressed || header.Rsv1()
	}
	if !isCompressed || r.inflater == nil || r.err != nil {
		return payload
	}
	_, _ = r.inflater.inflate(payload) // it fails at the cut
	return r.inflater.plain.Bytes()
}

// InFragments reports whether a message has begun and its last fragment is still to come.
func (r *SocketReader) InFragments() bool { return r.isFragmented }

// Next returns the next message, valid until the next call, or nil if more bytes are needed.
func (r *SocketReader) Next() *SocketMessage {
	for r.err == nil {
		frame, payload, isWhole := r.nextFrame()
		switch {
		case !isWhole:
			r.hold()
			return nil
		case frame.OpCode.IsControl():
			r.control.Opcode = frame.OpCode
			r.control.Data = appendUnmasked(r.control.Data[:0], payload, frame.Header)
			r.control.Frames = append(r.control.Frames[:0], frame)
			return &r.control
		case r.addFragment(frame, payload):
			return &r.message
		}
	}
	return nil
}

func (r *SocketReader) nextFrame() (frame SocketFrame, payload []byte, isWhole bool) {
	r.header.Reset(r.window)
	header, err := ws.ReadHeader(&r.header)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return frame, nil, false
	}
	if err == nil {
		err = r.check(header)
	}
	if err != nil {
		r.fail(err)
		return frame, nil, false
	}
	if header.Length > int64(r.header.Len()) {
		return frame, nil, false
	}
	headerSize := len(r.window) - r.header.Len()
	size := headerSize + int(header.Length)
	frame = SocketFrame{header, r.offset, r.offset + int64(size)}
	payload = r.window[headerSize:size]
	r.window = r.window[size:]
	r.offset = frame.End
	return frame, payload, true
}

// check accepts a frame with or without a mask, since a tool that saved it may have taken that off.
func (r *SocketReader) check(header ws.Header) error {
	var state ws.State
	var sizeSoFar int64
	if r.isFragmented {
		state = ws.StateFragmented
		sizeSoFar = int64(len(r.payload))
	}
	if r.inflater != nil && (header.OpCode == ws.OpText || header.OpCode == ws.OpBinary) {
		header.Rsv = ws.Rsv(false, header.Rsv2(), header.Rsv3())
	}
	if err := ws.CheckHeader(header, state); err != nil {
		return err
	}
	if header.Length > MaxSocketMessage-sizeSoFar || r.isFragmented && len(r.message.Frames) == maxFragments {
		return errSocketMessageSize
	}
	return nil
}

// addFragment reports whether the message is now whole.
func (r *SocketReader) addFragment(frame SocketFrame, payload []byte) bool {
	m := &r.message
	if !r.isFragmented {
		m.Opcode = frame.OpCode
		m.Frames = m.Frames[:0]
		r.payload = r.payload[:0]
	}
	m.Frames = append(m.Frames, frame)
	r.payload = appendUnmasked(r.payload, payload, frame.Header)
	r.isFragmented = !frame.Fin
	if r.isFragmented {
		return false
	}
	m.Data = r.payload
	if isCompressed := m.Frames[0].Rsv1(); isCompressed {
		var err error
		m.Data, err = r.inflater.inflate(r.payload)
		if err != nil {
			r.fail(err)
		}
	}
	return r.err == nil
}

func (r *SocketReader) fail(err error) {
	r.err = fmt.Errorf("the WebSocket's frames cannot be read from byte %d on: %w", r.offset, err)
	r.window = nil
}

func appendUnmasked(to, payload []byte, header ws.Header) []byte {
	to = append(to, payload...)
	if header.Masked {
		ws.Cipher(to[len(to)-len(payload):], header.Mask, 0)
	}
	return to
}

// EncodeFrame returns a frame with the header, whatever length that has, and the payload.
func EncodeFrame(header ws.Header, payload []byte) []byte {
	header.Length = int64(len(payload))
	frame := bytes.NewBuffer(make([]byte, 0, ws.HeaderSize(header)+len(payload)))
	_ = ws.WriteHeader(frame, header)                     // a buffer takes anything
	return appendUnmasked(frame.Bytes(), payload, header) // to mask is the same as to unmask
}
