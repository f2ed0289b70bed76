package stream

import (
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// outlineSocket makes an event of each of the server's messages. The body is their payloads, joined.
func (o *Outline) outlineSocket() error {
	decoder := o.Stream.Dialect.NewSocketDecoder()
	socket := framing.OpenSocket(o.Stream.Exchange)
	var doc jsonview.Doc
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
		if m.Opcode.IsControl() {
			continue
		}
		var root jsonview.Value
		var facts []dialect.Fact
		if doc.Parse(m.Data) == nil {
			root = doc.Root()
			facts = decoder.Read(m.Data, root)
		}
		o.describe(&framing.Event{Data: m.Data}, root, facts)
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
