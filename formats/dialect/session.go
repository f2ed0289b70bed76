package dialect

import (
	"iter"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Session is an exchange on which both sides send messages, so that it may
// carry several generations. [Dialect.Split] tells them apart.
type Session struct {
	Exchange *tape.Exchange
	Request  *Request
	// FromClient and FromServer can each be ranged over once.
	FromClient, FromServer iter.Seq[Message]
}

// A Message is one message of a session. Its bytes are valid until the next is yielded.
type Message struct {
	framing.Event
	// Chunk is the position of the chunk that completed it, and At that chunk's time.
	Chunk int
	At    tape.Offset
	// Sound is the audio that was taken out of Data.
	Sound Sound

	// inference is the parsed message, in a dialect whose messages are protobuf and not JSON.
	inference *kserve.Message
}

// A Generation is the part of a session that answers one request of the client.
type Generation struct {
	ID, Model string
	// Start is when the client asked for it, as an offset in the exchange.
	Start time.Duration
	// Input is the request of a KServe inference.
	Input *kserve.Message
	// Replies are the server's messages, for [Reader.ReadMessage]. They own their bytes.
	Replies []Message
	// Streamed means that the session could have carried other generations, and more than one reply.
	Streamed bool
	// Ended means that its last reply came, whatever then became of the session.
	Ended bool
	// AwaitsEnd means that the client asked to be told which reply is the last.
	AwaitsEnd bool
	// Turn is set on a WebSocket.
	Turn *Turn
}

// ReadMessage is [Reader.Read] for a reply of a [Generation].
func (r *Reader) ReadMessage(m *Message) []Fact {
	if m.inference == nil {
		return r.Read(&m.Event)
	}
	out := &r.out
	out.list = out.list[:0]
	out.steady = false
	if m.Defect != "" {
		out.say(Malformed, "it is not an inference response: %s", m.Defect)
		return out.list
	}
	if m.inference.Error != "" {
		out.say(Failure, "%s", m.inference.Error)
	}
	out.inference(m.inference)
	return out.list
}
