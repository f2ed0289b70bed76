package framing

import (
	"slices"
	"strings"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/tape"
)

// PlainFrames returns the frames that carried a message, with payload in place of theirs, and not compressed.
// Each keeps its size as far as payload lasts, and the last takes the rest. Masks become zeros, which hide nothing.
func (m *SocketMessage) PlainFrames(payload []byte) [][]byte {
	frames := make([][]byte, len(m.Frames))
	for i, frame := range m.Frames {
		size := len(payload)
		if !frame.Fin {
			size = min(size, int(frame.Length))
		}
		frames[i] = EncodeFrame(ws.Header{Fin: frame.Fin, OpCode: frame.OpCode, Masked: frame.Masked}, payload[:size])
		payload = payload[size:]
	}
	return frames
}

// WithoutSocketExtensions returns a copy of a handshake's headers that agrees on no compression.
func WithoutSocketExtensions(headers tape.Headers) tape.Headers {
	return slices.DeleteFunc(slices.Clone(headers), func(h tape.Header) bool { return strings.EqualFold(h.Name, SocketExtensionsHeader) })
}

// IsWholeSocket reports whether all that the server sent on a WebSocket can be read as messages.
func IsWholeSocket(x *tape.Exchange) bool {
	socket := OpenSocket(x)
	socket.Messages()(func(RecordedMessage) bool { return true }) // only how they end matters
	return !socket.LeftUnread() && !socket.ServerPending()
}

// PlainSocket returns a WebSocket as it would have been without compression, with a read
// for each message. What cannot be read as messages is left out.
func PlainSocket(x *tape.Exchange) *tape.Exchange {
	plain := *x
	plain.Response.Headers = WithoutSocketExtensions(x.Response.Headers)
	plain.Request.Data = nil
	plain.RequestChunks = nil
	plain.Chunks = nil
	for m := range OpenSocket(x).Messages() {
		chunk := tape.Chunk{Offset: m.At, Data: slices.Concat(m.PlainFrames(m.Data)...)}
		if m.FromClient {
			plain.RequestChunks = append(plain.RequestChunks, chunk)
		} else {
			plain.Chunks = append(plain.Chunks, chunk)
		}
	}
	return &plain
}
