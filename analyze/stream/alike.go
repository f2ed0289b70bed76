package stream

import (
	"bytes"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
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
func (r *Reader) takePieces(s *Stream, first int, before, after []byte) (taken int) {
	c := s.lastChannel
	if s.Choices[c.choice].FinishEvent != NoEvent {
		return 0 // output after the end is a fault, which addPiece notes
	}
	for chunk := first; chunk < len(s.Chunks) && chunk != r.reserveAt; chunk++ {
		data := s.Chunks[chunk].Data
		if len(data) < len(before)+len(after) || !bytes.HasPrefix(data, before) || !bytes.HasSuffix(data, after) {
			break
		}
		joined, isText := jsonview.AppendQuoted(c.Pieces.Joined, data[len(before):len(data)-len(after)])
		if !isText {
			break
		}
		start, end := r.splitter.Skip(data)
		event := int32(s.addEvent(start, end, chunk))
		s.Outputs = append(s.Outputs, Output{event, c.index, int32(len(c.Events))})
		c.Pieces.Joined = joined
		c.Pieces.Ends = append(c.Pieces.Ends, len(joined))
		c.Events = append(c.Events, event)
		taken++
	}
	s.decodable += taken
	return taken
}
