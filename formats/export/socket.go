package export

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A harSocketMessage is as Chrome writes it. Data is in base64 unless the message is text.
type harSocketMessage struct {
	Type   string    `json:"type"`
	Time   float64   `json:"time"`
	Opcode ws.OpCode `json:"opcode"`
	Data   string    `json:"data"`
}

// harSocketMessages has the close frames too, which Chrome leaves out, since only they tell who left.
func harSocketMessages(x *tape.Exchange) ([]harSocketMessage, error) {
	messages := []harSocketMessage{}
	socket := framing.OpenSocket(x)
	for m := range socket.Messages() {
		if m.Opcode == ws.OpPing || m.Opcode == ws.OpPong {
			continue
		}
		message := harSocketMessage{Type: "receive", Opcode: m.Opcode, Data: string(m.Data)}
		if m.FromClient {
			message.Type = "send"
		}
		if m.At.Known && !x.Start.IsZero() {
			message.Time = float64(x.Start.Add(m.At.Duration).UnixMicro()) / 1e6
		}
		if m.Opcode == ws.OpText && !utf8.Valid(m.Data) {
			message.Opcode = ws.OpBinary
		}
		if message.Opcode != ws.OpText {
			message.Data = base64.StdEncoding.EncodeToString(m.Data)
		}
		messages = append(messages, message)
	}
	return messages, socket.Err()
}

// socketBody returns the server's messages, each followed by a line end.
func socketBody(x *tape.Exchange) ([]byte, error) {
	var body []byte
	socket := framing.OpenSocket(x)
	for m := range socket.Messages() {
		if m.Opcode.IsData() && !m.FromClient {
			body = append(append(body, m.Data...), '\n')
		}
	}
	if err := socket.ServerErr(); err != nil {
		return x.Body(), err
	}
	return body, nil
}
