package analyze

import (
	"iter"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Generation is a request together with the events that it was measured from.
//
// The Request may be kept. The events borrow from the exchange and from the
// Analyzer, so they are valid only until its next call; see [Generation.Clone].
type Generation struct {
	Request *Request

	streamHandle
	decoding *decoding
	position int
}

type streamHandle = stream.Handle

// A decoding is what the generations of one exchange share.
type decoding struct {
	exchange *tape.Exchange
	reader   *stream.Reader
	// copies are made by the first Clone, so that a call with many inferences is copied once.
	copies []*stream.Stream
}

// Clone returns a copy that stays valid. It has the same Request.
func (g Generation) Clone() Generation {
	d := g.decoding
	if d.copies == nil {
		// A stream is full of pointers into its exchange, so a copy needs a reader of its own.
		reader := &stream.Reader{Dialect: d.reader.Dialect}
		d.copies = reader.Read(d.exchange.Clone())
	}
	g.streamHandle = stream.HandleOf(d.copies[g.position])
	return g
}

// An Event is one message of a response: an SSE event or comment, a line of
// JSON, an AWS event-stream frame or a gRPC message.
type Event struct {
	// Time is when its last byte came, in milliseconds from the request's start.
	Time *float64
	// Chunk is the position of the chunk that completed it.
	Chunk int
	// Data is its bytes, decompressed and with their framing.
	Data []byte
	// Pieces are the output that it carried.
	Pieces []Piece
}

// A Piece is some text, reasoning or tool arguments in one event.
type Piece struct {
	Choice int
	// Kind is a word like "text", "reasoning" or "arguments".
	Kind string
	// Sent is the piece as it came. New is the end of it that repeats nothing,
	// which is all of it unless the server sends earlier text again.
	Sent, New string
}

// Events yields the response's events in order, each with the position that [Evidence] knows it by.
func (g Generation) Events() iter.Seq2[int, Event] {
	s := stream.Of(g)
	return func(yield func(int, Event) bool) {
		pieces := piecesByEvent(s)
		for i, e := range s.Events {
			event := Event{Time: ifKnown(milliseconds(e.At), s.Timed), Chunk: int(e.Chunk), Data: s.Raw(i), Pieces: pieces[i]}
			if !yield(i, event) {
				return
			}
		}
	}
}

func piecesByEvent(s *stream.Stream) [][]Piece {
	pieces := make([][]Piece, len(s.Events))
	for _, c := range s.Channels {
		for i, event := range c.Events {
			sent := string(c.Pieces.At(i))
			piece := Piece{Choice: int(c.Choice), Kind: c.Type.String(), Sent: sent, New: sent}
			if c.Fresh != nil {
				piece.New = sent[len(sent)-c.Fresh[i]:]
			}
			pieces[event] = append(pieces[event], piece)
		}
	}
	return pieces
}
