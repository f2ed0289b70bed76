package stream

import (
	"cmp"
	"iter"
	"time"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// readSocket decodes a WebSocket. It reads each message once and keeps no audio,
// so it needs little memory beside the exchange's own.
func (r *Reader) readSocket(session *Stream) []*Stream {
	x := session.Exchange
	session.Framing = framing.WebSocket
	session.Request = dialect.NewRequest(x.Target(), jsonview.Value{})
	session.Dialect = r.Dialect
	if r.Dialect == nil || !r.Dialect.SpeaksOnSockets() {
		session.Dialect = dialect.OfSocket(&session.Request, framing.OpenSocket(x).Messages())
	}

	ending := &socketEnding{socket: framing.OpenSocket(x)}
	var generations []*dialect.Generation
	var refusal *dialect.Message
	if session.Dialect.IsKnown() {
		generations, refusal = session.Dialect.SplitSocket(ending.dataMessages())
	}
	if g := ending.unseenGeneration(session, generations, refusal); g != nil {
		generations = append(generations, g)
	}
	if len(generations) == 0 {
		session.Dialect = dialect.Unknown
		session.conclude()
		return []*Stream{session}
	}

	streams := make([]*Stream, len(generations))
	var previous *Stream
	for i, g := range generations {
		s := r.readTurn(session, g, ending)
		s.Inference = new(i)
		if g.Turn.InConversation {
			s.Kept = keptAfter(previous, s)
			previous = s
		}
		streams[i] = s
	}
	return streams
}

// A KeptTurn is a generation's place in the conversation of its socket.
type KeptTurn struct {
	// Number counts from 1.
	Number int
	// First and Previous are the Inference of those turns. Previous is nil in the first.
	First    int
	Previous *int
	// Idle is the time since the previous turn ended, or nil.
	Idle *time.Duration
}

func keptAfter(previous, s *Stream) *KeptTurn {
	if previous == nil {
		return &KeptTurn{Number: 1, First: *s.Inference}
	}
	kept := &KeptTurn{Number: previous.Kept.Number + 1, First: previous.Kept.First, Previous: previous.Inference}
	if previous.End.Known && s.StartKnown() {
		kept.Idle = new(max(s.Origin-previous.Origin-previous.End.Duration, 0))
	}
	return kept
}

// readTurn decodes one generation of a socket. Its chunks are its own messages, one for each read that completed some.
func (r *Reader) readTurn(session *Stream, g *dialect.Generation, ending *socketEnding) *Stream {
	s := &Stream{
		Exchange: session.Exchange, Dialect: session.Dialect, Request: session.Request, Framing: framing.WebSocket,
		Turn: g.Turn, Streamed: true, Timed: session.Timed || len(session.Exchange.Chunks) == 0, Origin: g.Start, Terminator: NoEvent,
	}
	if asked := new(jsonview.Doc); len(g.Turn.Asked) > 0 && asked.Parse(g.Turn.Asked) == nil {
		s.Request.Body = asked.Root()
	}
	if g.Turn.WantsNoOutput {
		s.mark(Opaque, NoEvent, "")
	}

	r.events.ParseEvery = r.ParseEvery
	r.events.Parsed = nil
	r.events.Reset(s.Dialect)
	var size int64
	for i := range g.Replies {
		reply := &g.Replies[i]
		if i == 0 || reply.Chunk != g.Replies[i-1].Chunk {
			s.Chunks = append(s.Chunks, tape.Chunk{Offset: reply.At, Data: reply.Data})
		} else {
			chunk := &s.Chunks[len(s.Chunks)-1]
			chunk.Data = append(chunk.Data, reply.Data...)
		}
		event := s.addEvent(size, size+int64(len(reply.Data)), len(s.Chunks)-1)
		size += int64(len(reply.Data))
		s.chunkEnds = append(s.chunkEnds[:len(s.Chunks)-1], size)
		s.apply(event, r.events.ReadMessage(reply), nil)
		if reply.Sound.Bytes > 0 && s.Events[event].Role != Ignored {
			s.Audio = append(s.Audio, Audio{event, reply.Sound})
		}
	}
	g.Replies = nil
	s.noteLimit(r.events.Err())
	s.Model = cmp.Or(r.events.Model, g.Model)
	s.ResponseID = cmp.Or(r.events.ResponseID, g.ID)
	s.Ending = r.events.Ending()
	s.assembleOutput()
	ending.judge(s, g)
	return s
}

// dataMessages yields the socket's messages, and takes note of the control frames between them.
func (e *socketEnding) dataMessages() iter.Seq[framing.RecordedMessage] {
	return func(yield func(framing.RecordedMessage) bool) {
		for m := range e.socket.Messages() {
			e.note(m)
			if m.Opcode.IsData() && !yield(m) {
				return
			}
		}
	}
}

// StartKnown reports whether the generation's times count from when it was asked for.
func (s *Stream) StartKnown() bool { return s.Turn == nil || !s.Turn.StartUnknown }

// An Audio is the sound in one event.
type Audio struct {
	Event int
	dialect.Sound
}

// Playback returns how long the audio plays, and for how long a player would have had none
// to play, if it began with the first piece. They are unknown for a format that is.
func (s *Stream) Playback() (length, dry time.Duration, known bool) {
	if len(s.Audio) == 0 {
		return 0, 0, false
	}
	start := s.Events[s.Audio[0].Event].At
	for _, audio := range s.Audio {
		duration, known := audio.Duration()
		if !known {
			return 0, 0, false
		}
		playedOut := start + length + dry
		dry += max(s.Events[audio.Event].At-playedOut, 0)
		length += duration
	}
	return length, dry, true
}
