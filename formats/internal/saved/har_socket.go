package saved

import (
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/gobwas/ws"
	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// setSocketMessages rebuilds a WebSocket's frames from Chrome's list of whole, decompressed messages.
func setSocketMessages(x *tape.Exchange, messages gjson.Result) error {
	if !messages.IsArray() {
		x.Losses = []tape.Loss{{Error: "the HAR has no messages of a WebSocket; export it from Chrome, or record with tokentape record"}}
		return nil
	}
	x.Request.Fidelity = tape.Rebuilt
	x.Response.Headers = framing.WithoutSocketExtensions(x.Response.Headers)
	for i, m := range messages.Array() {
		direction := m.Get("type").Str
		if direction != "send" && direction != "receive" {
			continue // Chrome lists its own errors too
		}
		frame, err := socketFrame(m, direction == "send")
		if err != nil {
			return fmt.Errorf("WebSocket message %d: %w", i+1, err)
		}
		chunk := tape.Chunk{Offset: socketOffset(x, m.Get("time").Float()), Data: frame}
		if direction == "send" {
			x.RequestChunks = append(x.RequestChunks, chunk)
		} else {
			x.Chunks = append(x.Chunks, chunk)
		}
		// A socket that was still open has only its handshake's duration.
		x.End.Offset.Duration = max(x.End.Offset.Duration, chunk.Offset.Duration)
	}
	return nil
}

func socketFrame(message gjson.Result, fromClient bool) ([]byte, error) {
	data := message.Get("data")
	if !data.Exists() {
		return nil, errors.New("it was saved without its data")
	}
	opcode := ws.OpText
	if number := message.Get("opcode"); number.Exists() {
		opcode = ws.OpCode(number.Uint() & 0xf)
	}
	payload := []byte(data.Str)
	if opcode != ws.OpText {
		var err error
		payload, err = base64.StdEncoding.DecodeString(data.Str)
		if err != nil {
			return nil, fmt.Errorf("it cannot be decoded: %w", err)
		}
	}
	return framing.EncodeFrame(ws.Header{Fin: true, OpCode: opcode, Masked: fromClient}, payload), nil
}

// socketOffset takes a time in seconds since the epoch. An exchange without a start gets that of its first message.
func socketOffset(x *tape.Exchange, seconds float64) tape.Offset {
	if seconds <= 0 {
		return tape.Offset{}
	}
	if x.Start.IsZero() {
		x.Start = time.UnixMilli(int64(seconds * 1e3))
	}
	return source.Milliseconds(max(seconds*1e3-float64(x.Start.UnixMicro())/1e3, 0))
}
