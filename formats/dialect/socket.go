package dialect

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// A socketAPI is the trait of a dialect that is spoken over a WebSocket.
type socketAPI struct {
	// recognises reports whether a message, from either side, can only be in this dialect.
	recognises func(message value) bool
	serves     func(*Request) bool
	newRouter  func(*socketSplit) socketRouter
	place      func(fromServer value) socketPlace
}

// A socketRouter hands each message of one socket to the generation that it is part of.
type socketRouter interface {
	fromClient(m *socketMessage)
	fromServer(m *socketMessage)
	// end is called after the last message.
	end()
}

// A Turn is what a [Generation] has only on a WebSocket.
type Turn struct {
	// Sent are the client's messages since the generation before, but for those that hold only sound or images.
	Sent []Message
	// Asked is the JSON that stands where the body of an HTTP request would, if there is such.
	Asked []byte
	// Prompt is what the user wrote or said, where Asked does not have it.
	Prompt string
	// InConversation means that the server adds the generation to a conversation that lasts as long as the socket.
	InConversation bool
	// StartUnknown means that nothing shows when it was asked for. Start is then the time of its first reply.
	StartUnknown bool
	// WantsNoOutput marks a request that only warms a cache.
	WantsNoOutput bool

	// EndedAt is when the last of it was generated, if it Ended.
	EndedAt tape.Offset
	// Cancelled says why it was stopped on the client's behalf, or is "".
	Cancelled string
	// Abandoned means that the server went on to the next request without ending this one.
	Abandoned bool

	// isMerged means that the server answered it together with another, so it is no generation of its own.
	isMerged bool
}

// maxSocketProbes is how many messages may fail to tell the dialect before the URL decides.
const maxSocketProbes = 64

// OfSocket returns the dialect of a WebSocket, by its messages if they tell. Gateways choose their own paths.
func OfSocket(r *Request, messages iter.Seq[framing.RecordedMessage]) *Dialect {
	var doc jsonview.Doc
	probes := 0
	for m := range messages {
		probes++
		if probes > maxSocketProbes {
			break
		}
		if m.Opcode.IsControl() || doc.Parse(m.Data) != nil {
			continue
		}
		if d := OfSocketMessage(doc.Root()); d != nil {
			return d
		}
	}
	return OfSocketRequest(r)
}

// OfSocketMessage returns the dialect that a message is in, or nil if it does not tell.
func OfSocketMessage(message jsonview.Value) *Dialect {
	for _, d := range all {
		if d.socket != nil && d.socket.recognises(message) {
			return d
		}
	}
	return nil
}

// OfSocketRequest returns the dialect of the endpoint at which a WebSocket was asked for.
func OfSocketRequest(r *Request) *Dialect {
	for _, d := range all {
		if d.socket != nil && d.socket.serves(r) {
			return d
		}
	}
	return Unknown
}

// SpeaksOnSockets reports whether the dialect has a form for WebSockets.
func (d *Dialect) SpeaksOnSockets() bool { return d.socket != nil }

// SplitSocket is [Dialect.Split] for the data messages of a WebSocket. The generations are in the order in
// which their clocks start, and may be none. If so, refusal is the last error that the server sent, if any.
func (d *Dialect) SplitSocket(messages iter.Seq[framing.RecordedMessage]) (generations []*Generation, refusal *Message) {
	split := new(socketSplit)
	router := d.socket.newRouter(split)
	var doc jsonview.Doc
	for recorded := range messages {
		m := socketMessage{RecordedMessage: recorded}
		isJSON := doc.Parse(m.Data) == nil
		switch {
		case isJSON && m.FromClient:
			m.root = doc.Root()
			split.noteSent(&m)
			router.fromClient(&m)
		case isJSON:
			m.root = doc.Root()
			router.fromServer(&m)
			if len(split.generations) == 0 && m.root.Get("type").Is("error") {
				refusal = new(m.kept())
			}
		case !m.FromClient && split.oldestOpen() != nil:
			split.oldestOpen().addUnreadable(m.RecordedMessage)
		}
	}
	router.end()
	generations = slices.DeleteFunc(split.generations, func(g *Generation) bool { return g.Turn.isMerged })
	slices.SortStableFunc(generations, func(a, b *Generation) int { return cmp.Compare(a.Start, b.Start) })
	return generations, refusal
}

// A socketMessage is a message as a router sees it. It is valid until the next.
type socketMessage struct {
	framing.RecordedMessage
	root value
	// sound is how long its audio plays, which the router fills in.
	sound Sound
}

// kept returns a copy without sound and images, which are most of a voice session's bytes.
func (m *socketMessage) kept() Message {
	data := WithoutMedia(m.Data, m.root)
	if bytes.IndexByte(data, '\n') >= 0 { // Gemini indents its JSON
		data = []byte(compact(data))
	}
	return Message{Event: framing.Event{Data: data}, Chunk: m.Chunk, At: m.At, Sound: m.sound}
}

// A socketSplit holds what the routers of all dialects have in common.
type socketSplit struct {
	generations []*Generation
	// settled counts the generations, from the first, that are known to be over.
	settled int
	model   string
	// sent and prompt are for the next generation.
	sent   []Message
	prompt []byte
}

func (s *socketSplit) noteSent(m *socketMessage) {
	if !IsOnlyMedia(m.root) {
		s.sent = append(s.sent, m.kept())
	}
}

// oldestOpen returns the generation that the server is most likely working on, or nil.
func (s *socketSplit) oldestOpen() *Generation {
	for ; s.settled < len(s.generations); s.settled++ {
		if g := s.generations[s.settled]; !g.Ended && !g.Turn.Abandoned && !g.Turn.isMerged {
			return g
		}
	}
	return nil
}

// begin adds a generation that was asked for at a time.
func (s *socketSplit) begin(start time.Duration) *Generation {
	turn := &Turn{Sent: s.sent, Prompt: string(bytes.TrimSpace(s.prompt))}
	g := &Generation{Model: s.model, Start: start, Streamed: true, Turn: turn}
	s.sent = nil
	s.prompt = nil
	s.generations = append(s.generations, g)
	return g
}

// beginUnasked adds a generation of which the first sign is a reply.
func (s *socketSplit) beginUnasked(reply *socketMessage) *Generation {
	g := s.begin(reply.At.Duration)
	g.Turn.StartUnknown = true
	return g
}

// addToPrompt notes the texts of a user's message.
func (s *socketSplit) addToPrompt(parts value) {
	for _, part := range parts.Elements() {
		if text := part.Get("text"); text.HasText() {
			s.prompt = append(text.AppendText(s.prompt), '\n')
		}
	}
}

func (g *Generation) addReply(m *socketMessage) { g.Replies = append(g.Replies, m.kept()) }

// addUnreadable keeps enough of a message that is not JSON for its decoder to say so.
func (g *Generation) addUnreadable(m framing.RecordedMessage) {
	const enough = 4096
	data := bytes.Clone(m.Data[:min(len(m.Data), enough)])
	g.Replies = append(g.Replies, Message{Event: framing.Event{Data: data}, Chunk: m.Chunk, At: m.At})
}

// endAt marks a generation as ended, unless it already is.
func (g *Generation) endAt(at tape.Offset) {
	if !g.Ended {
		g.Ended = true
		g.Turn.EndedAt = at
	}
}

func firstOf(queue []*Generation) *Generation {
	if len(queue) == 0 {
		return nil
	}
	return queue[0]
}

// servesNothing is for a dialect that has no endpoint but its socket.
func servesNothing(*Request) bool { return false }
