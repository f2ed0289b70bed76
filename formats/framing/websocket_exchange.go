package framing

import (
	"cmp"
	"iter"
	"net/http"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// NamesSocket reports whether the headers of a request or a response ask for or agree to a WebSocket.
func NamesSocket(headers tape.Headers) bool {
	return strings.EqualFold(headers.Get("upgrade"), "websocket")
}

// IsSocket reports whether an exchange became a WebSocket.
func IsSocket(x *tape.Exchange) bool {
	return x.Response.Status == http.StatusSwitchingProtocols && (NamesSocket(x.Response.Headers) || NamesSocket(x.Request.Headers))
}

// A RecordedMessage is a message with the read that completed it.
type RecordedMessage struct {
	*SocketMessage
	FromClient bool
	// Chunk is the read's position among those of its direction, and At its time.
	Chunk int
	At    tape.Offset
}

// A Socket reads the messages of a recorded WebSocket.
type Socket struct {
	exchange       *tape.Exchange
	client, server *SocketReader
	stoppedAtGap   bool
}

// OpenSocket takes an exchange of which [IsSocket] holds.
func OpenSocket(x *tape.Exchange) *Socket {
	return &Socket{exchange: x, client: NewSocketReader(x.Response.Headers), server: NewSocketReader(x.Response.Headers)}
}

// Messages yields those of both directions in the order of their times, each valid until the next.
// It can be ranged over once. It stops where the recording has a gap, since frames cannot be found after one.
func (s *Socket) Messages() iter.Seq[RecordedMessage] {
	return func(yield func(RecordedMessage) bool) {
		x := s.exchange
		if !yieldMessages(s.client, tape.Chunk{Offset: x.Response.Offset, Data: x.Request.Data}, RecordedMessage{FromClient: true}, yield) {
			return
		}
		gap := firstGap(x)
		for sent, received := 0, 0; sent < len(x.RequestChunks) || received < len(x.Chunks); {
			m := RecordedMessage{FromClient: comesFirst(x.RequestChunks[sent:], x.Chunks[received:])}
			reader, chunks, next := s.server, x.Chunks, &received
			if m.FromClient {
				reader, chunks, next = s.client, x.RequestChunks, &sent
			}
			m.Chunk = *next
			*next++
			chunk := chunks[m.Chunk]
			s.stoppedAtGap = gap.Known && chunk.Offset.Duration > gap.Duration
			if s.stoppedAtGap || !yieldMessages(reader, chunk, m, yield) {
				return
			}
		}
	}
}

func comesFirst(these, others []tape.Chunk) bool {
	return len(others) == 0 || len(these) > 0 && these[0].Offset.Duration <= others[0].Offset.Duration
}

func firstGap(x *tape.Exchange) tape.Offset {
	if len(x.Losses) == 0 {
		return tape.Offset{}
	}
	return x.Losses[0].Offset
}

func yieldMessages(reader *SocketReader, chunk tape.Chunk, m RecordedMessage, yield func(RecordedMessage) bool) bool {
	reader.Write(chunk.Data)
	m.At = chunk.Offset
	for m.SocketMessage = reader.Next(); m.SocketMessage != nil; m.SocketMessage = reader.Next() {
		if !yield(m) {
			return false
		}
	}
	return true
}

// Err says, after Messages, why a direction could not be read to its end.
func (s *Socket) Err() error { return cmp.Or(s.server.Err(), s.client.Err()) }

// ServerErr is Err for the server's direction alone.
func (s *Socket) ServerErr() error { return s.server.Err() }

// ServerPending reports, after Messages, whether the server's bytes end inside a message.
func (s *Socket) ServerPending() bool { return s.server.Pending() }

// LeftUnread reports, after Messages, whether there are bytes in which no frames could be found.
func (s *Socket) LeftUnread() bool { return s.stoppedAtGap || s.Err() != nil }

// Unfinished returns, after Messages, what can be read of the messages inside which the two directions end.
func (s *Socket) Unfinished() [][]byte { return [][]byte{s.client.Unfinished(), s.server.Unfinished()} }
