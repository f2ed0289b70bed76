package stream

import (
	"github.com/tokentape/tokentape/formats/framing"
)

// outlineSocket makes an event of each of the server's messages. The body is their payloads, joined.
func (o *Outline) outlineSocket() error {
	decoder := o.Stream.Dialect.NewSocketDecoder()
	socket := framing.OpenSocket(o.Stream.Exchange)
	followsClient := false
	for m := range socket.Messages() {
		if m.FromClient {
			followsClient = true
			continue
		}
		start := len(o.Body)
		o.Body = append(o.Body, m.Data...)
		message := &MessageOutline{Opcode: m.Opcode, At: m.At, FragmentEnds: fragmentEnds(m.SocketMessage), FollowsClient: followsClient}
		o.Events = append(o.Events, EventOutline{Start: start, End: len(o.Body), Message: message})
		followsClient = false
		if m.Opcode.IsData() {
			root, facts := decoder.Read(m.Data)
			o.describe(&framing.Event{Data: m.Data}, root, facts)
		}
	}
	return socket.Err()
}

// fragmentEnds leaves out empty fragments. In a compressed message the places mean little.
func fragmentEnds(m *framing.SocketMessage) (ends []int) {
	end := 0
	for _, frame := range m.Frames {
		end += int(frame.Length)
		if !frame.Fin && frame.Length > 0 && end < len(m.Data) {
			ends = append(ends, end)
		}
	}
	return ends
}
