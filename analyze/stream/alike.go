package stream

import (
	"bytes"
	"slices"

	"github.com/tokentape/tokentape/analyze/repetition"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// takeAlike takes the chunks, from this one on, that are each one event like the last, without
// parsing them. It returns how many it took. Most of a healthy stream is read here.
func (r *Reader) takeAlike(s *Stream, chunk int) (taken int) {
	data := s.Chunks[chunk].Data
	payload, ok := r.splitter.Unwrap(data)
	if !ok {
		return 0
	}
	facts, ok := r.events.ReadAlike(payload)
	if !ok {
		return 0
	}
	start, end := r.splitter.Skip(data)
	s.apply(s.addEvent(start, end, chunk), facts, nil)
	if len(facts) != 1 || facts[0].Kind != dialect.Piece || facts[0].Text != "" || s.Terminator != NoEvent {
		return 1
	}
	before, after, isSole := facts[0].Value.SoleDifference()
	if !isSole {
		return 1
	}
	// The framing around the payload is the same each time too.
	before += r.splitter.PayloadStart()
	after += len(data) - len(payload) - r.splitter.PayloadStart()
	return 1 + r.takePieces(s, chunk+1, data[:before], data[len(data)-after:])
}

// takePieces takes the chunks that are one more piece of the last channel, between the same bytes.
// It does for a run of pieces what addEvent and addPiece do for one.
func (r *Reader) takePieces(s *Stream, first int, before, after []byte) (taken int) {
	c := s.lastChannel
	if s.Choices[c.choice].FinishEvent != NoEvent {
		return 0 // output after the end is a fault, which addPiece notes
	}
	chunks := s.Chunks[first:]
	if r.reserveAt >= first {
		chunks = s.Chunks[first:r.reserveAt]
	}
	firstEvent := len(s.Events)
	firstPiece := len(c.Events)
	taken = appendTexts(&c.Pieces, chunks, before, after)

	events := extend(&s.Events, taken)
	outputs := extend(&s.Outputs, taken)
	eventsOfPieces := extend(&c.Events, taken)
	for i := range taken {
		e := &events[i] // filling it in place is measurably quicker than copying it in
		e.At = chunks[i].Offset.Duration - s.Origin
		e.Start, e.End = r.splitter.Skip(chunks[i].Data)
		e.Chunk = int32(first + i)
		e.Role = Plain
		outputs[i] = Output{Event: int32(firstEvent + i), Channel: c.index, Piece: int32(firstPiece + i)}
		eventsOfPieces[i] = int32(firstEvent + i)
	}
	s.decodable += taken
	return taken
}

// appendTexts adds a piece for each of the first chunks that are a JSON string between the given bytes, and returns how many they were.
func appendTexts(pieces *repetition.Pieces, chunks []tape.Chunk, before, after []byte) (taken int) {
	joined := pieces.Joined
	ends := pieces.Ends
	for i := range chunks {
		data := chunks[i].Data
		end := len(data) - len(after)
		if end < len(before) || !bytes.Equal(data[:len(before)], before) || !bytes.Equal(data[end:], after) {
			break
		}
		var isText bool
		joined, isText = jsonview.AppendQuoted(joined, data[len(before):end:len(data)])
		if !isText {
			break
		}
		ends = append(ends, len(joined))
	}
	taken = len(ends) - len(pieces.Ends)
	*pieces = repetition.Pieces{Joined: joined, Ends: ends}
	return taken
}

// extend lengthens a slice by n elements, which it returns for the caller to fill.
func extend[T any](slice *[]T, n int) []T {
	length := len(*slice)
	*slice = slices.Grow(*slice, n)[:length+n]
	return (*slice)[length:]
}
