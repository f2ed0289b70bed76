// Package reshape takes a decoded response apart into events and read
// boundaries, so that either can be changed, and puts it together again.
package reshape

import (
	"errors"
	"iter"
	"slices"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Response is a list of events. Its methods return changed copies, which
// share the bytes of the events that they leave alone.
type Response struct {
	// Head is the exchange without its chunks.
	Head    tape.Exchange
	Framing framing.Kind
	Dialect *dialect.Dialect
	Events  []Event
	// Calls are the channels of the tool calls' arguments, in order.
	Calls []Call
	// Concluded means that, when it was parsed, it had the last thing that its dialect sends.
	Concluded bool
}

// A Call is a tool call in a response.
type Call struct {
	Channel dialect.Channel
	Name    string
}

// An Event is the bytes from the start of one event to the start of the next.
type Event struct {
	Raw []byte
	// Offset is when the event was complete.
	Offset tape.Offset
	// Splits are the places inside Raw, in order, where a read ends.
	Splits []int
	// Merged means that no read ends with the event.
	Merged bool
	// bytewise means that a read ends after every byte, whatever Splits has.
	bytewise bool
	// message is set on a WebSocket.
	message *socketMessage

	Role Role
	// Channels are those that the event opens, adds to, restates or finishes.
	Channels []dialect.Channel
	// Pieces lie in Raw.
	Pieces []stream.PieceSpan
}

// A Role is the part that an event plays in its stream.
type Role uint8

// The roles. An event has the last that applies.
const (
	Filler  Role = iota // a comment, a ping, or something else that a stream can do without
	Usage               // token counts and no output
	Frame               // opens or closes a block or a tool call
	Output              // text, reasoning or a tool call's arguments
	Closing             // a finish reason, a closing snapshot or the terminator
	Failure             // the server's report of an error
)

// IsStructural reports whether a stream would be ill formed, or end otherwise, without such an event.
func (r Role) IsStructural() bool { return r == Frame || r == Closing || r == Failure }

// Parse takes x's response apart, decompressing it if need be.
func Parse(x *tape.Exchange) (Response, error) {
	if framing.IsSocket(x) {
		plain, isWhole := framing.PlainSocket(x)
		if !isWhole {
			return Response{}, errors.New("the socket's recording ends inside a message, or has bytes that are not frames")
		}
		x = plain
	}
	outline, err := new(stream.Reader).Outline(x)
	if err != nil {
		return Response{}, err
	}
	s := outline.Stream
	r := Response{Head: *x, Framing: s.Framing, Dialect: s.Dialect, Events: eventsOf(outline)}
	hasSentinel := slices.ContainsFunc(outline.Events, func(e stream.EventOutline) bool { return e.Sentinel })
	r.Concluded = hasSentinel || s.Framing != framing.GRPC && s.Concluded()
	r.Head.Chunks = nil
	r.Head.Response.Headers = slices.DeleteFunc(slices.Clone(x.Response.Headers), func(h tape.Header) bool {
		return h.Name == "content-encoding" || h.Name == "content-length"
	})
	for _, c := range s.Channels {
		if c.Type == dialect.Arguments {
			r.Calls = append(r.Calls, Call{c.Channel, c.Call.Name})
		}
	}
	if s.Framing == framing.WebSocket {
		placeMessages(r.Events, outline.Events)
	} else {
		placeReads(r.Events, s.Chunks)
	}
	return r, nil
}

// eventsOf shares out the whole body: what lies between two events goes to the first.
func eventsOf(outline *stream.Outline) []Event {
	body := outline.Body
	if len(outline.Events) == 0 && len(body) > 0 {
		return []Event{{Raw: body}}
	}
	events := make([]Event, len(outline.Events))
	start := 0
	for i, decoded := range outline.Events {
		end := len(body)
		if i+1 < len(events) {
			end = outline.Events[i+1].Start
		}
		for j := range decoded.Pieces {
			decoded.Pieces[j].Start += decoded.Start - start
			decoded.Pieces[j].End += decoded.Start - start
		}
		role := roleOf(decoded, outline.Stream.Framing)
		events[i] = Event{Raw: body[start:end:end], Role: role, Channels: decoded.Channels, Pieces: decoded.Pieces}
		start = end
	}
	return events
}

var rolesOfFacts = map[dialect.FactKind]Role{
	dialect.Count:    Usage,
	dialect.ToolCall: Frame,
	dialect.Piece:    Output,
	dialect.Finish:   Closing,
	dialect.Snapshot: Closing,
	dialect.End:      Closing,
	dialect.Failure:  Failure,
}

func roleOf(e stream.EventOutline, kind framing.Kind) Role {
	role := Filler
	switch {
	case e.Sentinel:
		return Closing
	case slices.Contains(e.Facts, dialect.Ping):
		return Filler
	case e.Typed || kind == framing.EventStream:
		role = Frame
	}
	for _, fact := range e.Facts {
		role = max(role, rolesOfFacts[fact])
	}
	return role
}

// placeReads gives the events the times and boundaries of the chunks that hold them.
func placeReads(events []Event, chunks []tape.Chunk) {
	eventStart, chunkStart := 0, 0
	for i := range events {
		e := &events[i]
		eventEnd := eventStart + len(e.Raw)
		for len(chunks) > 0 {
			chunkEnd := chunkStart + len(chunks[0].Data)
			e.Offset = chunks[0].Offset
			if chunkEnd >= eventEnd {
				e.Merged = chunkEnd > eventEnd
				break
			}
			if chunkEnd > max(eventStart, chunkStart) {
				e.Splits = append(e.Splits, chunkEnd-eventStart)
			}
			chunkStart = chunkEnd
			chunks = chunks[1:]
		}
		eventStart = eventEnd
	}
}

// Exchange puts the response together.
func (r Response) Exchange() *tape.Exchange {
	x := r.Head
	x.Chunks = slices.Collect(chunksOf(slices.Values(r.Events)))
	return &x
}

// chunksOf yields the reads. Each has the time of the last event in it.
func chunksOf(events iter.Seq[Event]) iter.Seq[tape.Chunk] {
	return func(yield func(tape.Chunk) bool) {
		var read tape.Chunk
		for e := range events {
			read.Offset = e.Offset
			for part, isLast := range e.wireParts() {
				read.Data = join(read.Data, part)
				if isLast && e.Merged {
					break
				}
				if !yield(read) {
					return
				}
				read.Data = nil
			}
		}
		if len(read.Data) > 0 {
			yield(read)
		}
	}
}

// join copies only if there is something to join.
func join(first, second []byte) []byte {
	if first == nil {
		return slices.Clip(second)
	}
	return append(first, second...)
}

func (e *Event) splits() iter.Seq[int] {
	if !e.bytewise {
		return slices.Values(e.Splits)
	}
	return func(yield func(int) bool) {
		for at := 1; at < len(e.Raw); at++ {
			if !yield(at) {
				return
			}
		}
	}
}
