package framing

import (
	"slices"
	"strings"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/tape"
)

// PlainFrames returns the frames that carried a message, holding its Data as that now is, and not compressed.
// Each keeps its size as far as Data lasts, and the last takes the rest. Masks become zeros, which hide nothing.
func (m *SocketMessage) PlainFrames() [][]byte {
	payload := m.Data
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

// PlainSocket returns a WebSocket as it would have been without compression, with a read
// for each message. What cannot be read as messages is left out, and isWhole is false
// unless that is at most the end of the client's last message.
func PlainSocket(x *tape.Exchange) (_ *tape.Exchange, isWhole bool) {
	plain := *x
	plain.Response.Headers = WithoutSocketExtensions(x.Response.Headers)
	plain.Request.Data = nil
	plain.RequestChunks = nil
	plain.Chunks = nil
	socket := OpenSocket(x)
	for m := range socket.Messages() {
		chunk := tape.Chunk{Offset: m.At, Data: slices.Concat(m.PlainFrames()...)}
		if m.FromClient {
			plain.RequestChunks = append(plain.RequestChunks, chunk)
		} else {
			plain.Chunks = append(plain.Chunks, chunk)
		}
	}
	return &plain, !socket.LeftUnread() && !socket.ServerPending()
}
