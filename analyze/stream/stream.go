// Package stream decodes an exchange into what checks and metrics need: events
// with their times, each channel's pieces and meant text, usage and the ending.
// It is shared between tokentape's folders and is not API.
package stream

import (
	"sort"
	"time"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// NoEvent stands where an event's position is expected and there is none.
const NoEvent = -1

// A Stream is one generation. It borrows from its exchange and from its Reader.
type Stream struct {
	Exchange *tape.Exchange
	Dialect  *dialect.Dialect
	Request  dialect.Request
	// Inference is the position of the generation on a gRPC stream or a WebSocket, which may carry several.
	Inference *int
	// Turn is set on a WebSocket.
	Turn *dialect.Turn
	// Kept is set if the generation is part of a conversation that the server keeps for the socket.
	Kept *KeptTurn
	// Input is the request of a KServe inference.
	Input             *kserve.Message
	Model, ResponseID string
	// ServiceTier is the class of service that the server says it gave, such as "flex".
	ServiceTier string

	Framing  framing.Kind
	Ending   dialect.Ending
	Streamed bool
	// Timed means that every chunk, and so every event, has a time.
	Timed bool
	// Background means that the exchange only fetched the result of a generation, so its times are not the generation's.
	Background bool
	// Origin is the offset from which the generation's times count.
	Origin time.Duration
	// Head and End are the times of the response's head and of its end.
	Head, End tape.Offset

	// Chunks are the response's, decompressed.
	Chunks []tape.Chunk
	Events []Event
	// Outputs are, in order, the pieces and calls that added something.
	Outputs  []Output
	Channels []*Channel
	Choices  []Choice
	// Terminator is the event that ended the stream, or NoEvent.
	Terminator int
	Usage      Usage
	Timings    *dialect.Timings
	Tensors    []Tensor
	Audio      []Audio
	Marks      [markKinds]Mark
	// LacksRole means that the dialect's events should say who is speaking, and none did.
	LacksRole bool

	Result Result
	// Error says why the result is not OK.
	Error string
	// Refused means that the status was an error, so the body is no generation.
	Refused bool
	// Whole means that the recording has all that the server sent, up to the
	// server's own stop. Only then is something that is absent the server's fault.
	Whole bool
	// Lossy means that some of the response was not recorded, or is beyond a limit.
	Lossy bool
	// Truncated says how the server's stream was cut short, or is "".
	Truncated string

	assembly
}

// An Event is the place and time of an event, or of an SSE comment.
type Event struct {
	// At is the time of the chunk that completed the event, if the stream is timed.
	At time.Duration
	// Start and End delimit it in the decompressed body.
	Start, End int64
	Chunk      int32
	Role       Role
}

// A Role is what an event is for.
type Role uint8

// The roles.
const (
	Plain    Role = iota
	Ping          // a comment or a ping
	Sentinel      // [DONE]
	Ignored       // a duplicate, or unfinished, or after the end
)

// An Output is a piece, or the start of a tool call.
type Output struct {
	Event   int32
	Channel int32
	// Piece is its position in the channel, or -1 for the start of a call.
	Piece int32
}

// A Channel is one run of text, reasoning or arguments.
type Channel struct {
	dialect.Channel
	// Call is set on a channel of arguments.
	Call   dialect.Call
	Pieces repetition.Pieces
	// FirstEvent is the event of the first piece, or of the start of the call.
	FirstEvent int
	// Events holds the event of each piece.
	Events []int32
	repetition.Verdict
	// Restatements are the closing snapshots that should equal the pieces.
	Restatements []Restatement

	// index and choice are positions in the stream's Channels and Choices.
	index, choice int32
	// next is 1 + the position of its choice's next channel, or 0.
	next int32
	// fromSnapshot means that the only piece is itself a closing snapshot.
	fromSnapshot bool
	// In an excerpt, all its pieces lie between these events.
	opening, closing int
}

// A Restatement is a channel's whole text, sent again by contract.
type Restatement struct {
	Event int
	Text  []byte
	// LooseEdges allows for the prompt in front and a stop string trimmed off.
	LooseEdges bool
}

// A Tensor is an output tensor and the event that carried it.
type Tensor struct {
	Event int
	*kserve.Tensor
}

// A MarkKind is something noticed while decoding.
type MarkKind uint8

// The kinds of mark.
const (
	Failure MarkKind = iota
	Malformed
	OutOfOrder
	BadCallIndex
	BadChoiceIndex
	IncompleteCall
	RepeatedName
	Unclosed
	Unsigned
	IDChange
	AfterEnd
	Duplicate
	Unfinished
	TypeChange
	GrowingField
	SplitEvent
	Coalesced
	SplitCharacter
	Opaque
	HiddenReasoning
	Signature
	markKinds
)

// A Mark counts one kind of thing and describes the first.
type Mark struct {
	Count  int
	Event  int
	Detail string
}

// Has reports whether there is any mark of the kind.
func (s *Stream) Has(kind MarkKind) bool { return s.Marks[kind].Count > 0 }

func (s *Stream) mark(kind MarkKind, event int, detail string) {
	if m := &s.Marks[kind]; m.Count == 0 {
		*m = Mark{1, event, detail}
	} else {
		m.Count++
	}
}

// Raw returns an event's bytes, framing included, or nil for NoEvent.
func (s *Stream) Raw(event int) []byte {
	if event == NoEvent {
		return nil
	}
	e := s.Events[event]
	raw := make([]byte, 0, e.End-e.Start)
	for i := s.chunkAt(e.Start); int64(len(raw)) < e.End-e.Start; i++ {
		data := s.Chunks[i].Data
		start := s.chunkEnds[i] - int64(len(data))
		raw = append(raw, data[max(e.Start-start, 0):min(e.End-start, int64(len(data)))]...)
	}
	return raw
}

// FirstByteAt returns the time of the chunk in which an event starts.
func (s *Stream) FirstByteAt(event int) time.Duration {
	return s.Chunks[s.chunkAt(s.Events[event].Start)].Offset.Duration - s.Origin
}

// chunkAt returns the chunk that has the byte at an offset of the body.
func (s *Stream) chunkAt(offset int64) int {
	if len(s.chunkEnds) == 0 {
		s.chunkEnds = endsOf(s.Chunks)
	}
	return sort.Search(len(s.chunkEnds)-1, func(i int) bool { return s.chunkEnds[i] > offset })
}

// endsOf returns where in the body each chunk ends.
func endsOf(chunks []tape.Chunk) []int64 {
	ends := make([]int64, len(chunks))
	var end int64
	for i, c := range chunks {
		end += int64(len(c.Data))
		ends[i] = end
	}
	return ends
}

// Text returns what a choice meant in the channels that pass the test, joined.
func (s *Stream) Text(choice int32, wanted func(dialect.ChannelType) bool) string {
	var text []byte
	for c := range s.ChannelsOf(s.Choice(choice)) {
		if wanted(c.Type) {
			text = append(text, c.Meant...)
		}
	}
	return string(text)
}

// IsText selects the answer's text in [Stream.Text].
func IsText(t dialect.ChannelType) bool { return t == dialect.Text }

// Produced reports whether any channel that passes the test has a piece.
func (s *Stream) Produced(wanted func(dialect.ChannelType) bool) bool {
	for _, c := range s.Channels {
		if wanted(c.Type) && c.Pieces.Len() > 0 {
			return true
		}
	}
	return false
}

// Prompt returns the request's raw prompt or last user message, or "".
func (s *Stream) Prompt() string { return string(s.appendPrompt(nil)) }

// LendPrompt is like Prompt, and spares an allocation. Its bytes are valid until its next call.
func (s *Stream) LendPrompt() []byte {
	s.prompt = s.appendPrompt(s.prompt[:0])
	return s.prompt
}

func (s *Stream) appendPrompt(to []byte) []byte {
	if s.Turn != nil && s.Turn.Prompt != "" {
		return append(to, s.Turn.Prompt...)
	}
	if s.Input != nil {
		if prompts := s.Input.Tensor("text_input").Strings(); len(prompts) > 0 {
			return append(to, prompts[0]...)
		}
	}
	return s.Request.AppendPrompt(to)
}
