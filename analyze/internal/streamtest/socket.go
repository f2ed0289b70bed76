package streamtest

import (
	"strconv"
	"strings"
	"time"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// Socket returns a recorded WebSocket with one message every 10 ms, the first at 10 ms. A line is
// "> TEXT" from the client or "< TEXT" from the server, and the text "close 1011" is a close frame.
func Socket(path string, lines ...string) *tape.Exchange {
	upgrade := tape.Headers{{Name: "upgrade", Value: "websocket"}}
	x := &tape.Exchange{
		ID:       "socket",
		Request:  tape.Request{Method: "GET", Target: path, Headers: upgrade, Offset: tape.At(0)},
		Response: tape.Response{Status: 101, Headers: upgrade, Offset: tape.At(0)},
		End:      tape.End{Outcome: tape.Complete, Offset: tape.At(time.Duration(len(lines)+1) * 10 * time.Millisecond)},
	}
	for i, line := range lines {
		header := ws.Header{Fin: true, OpCode: ws.OpText, Masked: line[0] == '>', Mask: [4]byte{1, 2, 3, 4}}
		payload := []byte(line[2:])
		if digits, isClose := strings.CutPrefix(line[2:], "close "); isClose {
			code, _ := strconv.Atoi(digits)
			header.OpCode = ws.OpClose
			payload = ws.NewCloseFrameBody(ws.StatusCode(code), "")
		}
		chunk := tape.Chunk{Offset: tape.At(time.Duration(i+1) * 10 * time.Millisecond), Data: framing.EncodeFrame(header, payload)}
		if header.Masked {
			x.RequestChunks = append(x.RequestChunks, chunk)
		} else {
			x.Chunks = append(x.Chunks, chunk)
		}
	}
	return x
}
