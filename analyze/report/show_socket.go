package report

import (
	"fmt"
	"regexp"

	"github.com/gobwas/ws"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// clientMessages writes what the client sent for one generation of a socket, at times that count from its start.
func (v viewer) clientMessages(s *stream.Stream) {
	const shown = 10
	sent := s.Turn.Sent
	if len(sent) > 0 {
		v.heading("Client messages")
	}
	if left := len(sent) - shown; !v.all && left > 1 {
		fmt.Fprintln(v.w, "  "+v.style.dim(printable.Count(left, "earlier message")+" left out; --all shows them"))
		sent = sent[left:]
	}
	for _, m := range sent {
		at := ""
		if m.At.Known {
			at = fmt.Sprintf("%10s ms  ", preciseMS(m.At.Duration-s.Origin))
		}
		v.block(at+string(m.Data), 600)
	}
	if s.Turn.Prompt != "" {
		v.heading("Prompt")
		v.block(s.Turn.Prompt, 600)
	}
}

// socketMessages writes every message of a socket, one to a line. Unless all is wanted, there are few and they are short.
func (v viewer) socketMessages(title string, x *tape.Exchange) {
	const shown = 40
	v.heading(title)
	count := 0
	socket := framing.OpenSocket(x)
	for m := range socket.Messages() {
		count++
		if !v.all && count > shown {
			continue
		}
		at, side := "", "server"
		if m.At.Known {
			at = preciseMS(m.At.Duration) + " ms"
		}
		if m.FromClient {
			side = "client"
		}
		text := describeMessage(m.SocketMessage)
		if !v.all {
			text = printable.Head(text, 200)
		}
		fmt.Fprintf(v.w, "%s  %s\n", v.style.dim(fmt.Sprintf("%15s  %s", at, side)), printable.Line(text))
	}
	if !v.all && count > shown {
		fmt.Fprintln(v.w, "  "+v.style.dim(printable.Count(count-shown, "message")+" left out; --all shows them"))
	}
	if err := socket.Err(); err != nil {
		fmt.Fprintln(v.w, "  "+printable.Line(err.Error()))
	}
}

func describeMessage(m *framing.SocketMessage) string {
	switch m.Opcode {
	case ws.OpClose:
		code, reason := ws.ParseCloseFrameData(m.Data)
		if code == 0 {
			return "(close)"
		}
		return fmt.Sprintf("(close %d) %s", code, reason)
	case ws.OpPing:
		return "(ping) " + string(m.Data)
	case ws.OpPong:
		return "(pong) " + string(m.Data)
	default:
		return string(m.Data)
	}
}

// liveSignal finds what a message of Gemini Live says, which has no type.
var liveSignal = regexp.MustCompile(`"(interrupted|generationComplete|turnComplete)":\s*true`)
