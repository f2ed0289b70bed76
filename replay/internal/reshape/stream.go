// Package reshape takes a response apart into events and read boundaries, so
// that either can be changed, and puts it together again.
package reshape

import (
	"errors"
	"io"
	"slices"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Stream is a response as events. Its methods return changed copies, which
// share the bytes of the events that they leave alone.
type Stream struct {
	// Head is the exchange without its chunks.
	Head    tape.Exchange
	Framing framing.Kind
	Events  []Event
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
}

// Parse takes x's response apart, decompressing it if need be.
func Parse(x *tape.Exchange) (Stream, error) {
	s := Stream{Head: *x}
	chunks, err := framing.Decompress(x.Response.Headers.Get("content-encoding"), x.Chunks)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return s, err
	}
	s.Head.Chunks = nil
	s.Head.Response.Headers = slices.DeleteFunc(slices.Clone(x.Response.Headers), func(h tape.Header) bool {
		return h.Name == "content-encoding" || h.Name == "content-length"
	})
	body := (&tape.Exchange{Chunks: chunks}).Body()
	starts, err := s.findStarts(body)
	if err != nil {
		return s, err
	}

	chunkEnd := 0
	for i, start := range starts[:len(starts)-1] {
		end := starts[i+1]
		e := Event{Raw: body[start:end:end]}
		for ; len(chunks) > 0; chunks = chunks[1:] {
			e.Offset = chunks[0].Offset
			if chunkEnd+len(chunks[0].Data) >= end {
				e.Merged = chunkEnd+len(chunks[0].Data) > end
				break
			}
			if chunkEnd += len(chunks[0].Data); chunkEnd > start && len(chunks[0].Data) > 0 {
				e.Splits = append(e.Splits, chunkEnd-start)
			}
		}
		s.Events = append(s.Events, e)
	}
	return s, nil
}

// findStarts returns where each event starts, and then the end of the body.
func (s *Stream) findStarts(body []byte) ([]int, error) {
	var splitter framing.Splitter
	splitter.Write(body)
	splitter.Close()
	starts := []int{0}
	first := true
	for e := splitter.Next(); e != nil; e = splitter.Next() {
		if !first && int(e.Start) < len(body) {
			starts = append(starts, int(e.Start))
		}
		first = false
	}
	if s.Framing = splitter.Kind(); len(body) > 0 {
		starts = append(starts, len(body))
	}
	return starts, splitter.Err()
}

// Exchange puts the stream together. A chunk has the time of the last event in it.
func (s Stream) Exchange() *tape.Exchange {
	x := s.Head
	var data []byte
	for i, e := range s.Events {
		from := 0
		for _, at := range e.Splits {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: e.Offset, Data: append(data, e.Raw[from:at]...)})
			data, from = nil, at
		}
		if data = append(data, e.Raw[from:]...); !e.Merged || i == len(s.Events)-1 {
			x.Chunks = append(x.Chunks, tape.Chunk{Offset: e.Offset, Data: data})
			data = nil
		}
	}
	return &x
}

// Map returns the stream with change applied to a copy of each event. It must
// replace, not edit, the event's slices.
func (s Stream) Map(change func(i int, e *Event)) Stream {
	s.Events = slices.Clone(s.Events)
	for i := range s.Events {
		change(i, &s.Events[i])
	}
	return s
}

// Only returns the stream with the events that keep accepts.
func (s Stream) Only(keep func(i int) bool) Stream {
	var kept []Event
	for i, e := range s.Events {
		if keep(i) {
			kept = append(kept, e)
		} else if len(kept) > 0 && !e.Merged {
			kept[len(kept)-1].Merged = false // the read still ends here
		}
	}
	s.Events = kept
	return s
}

// Tidy returns the stream with one event in each read.
func (s Stream) Tidy() Stream {
	return s.Map(func(_ int, e *Event) { e.Splits, e.Merged = nil, false })
}

// Replace puts with in place of Raw[start:end]. Splits stay by the bytes around them.
func (e *Event) Replace(start, end int, with []byte) {
	e.Raw = slices.Concat(e.Raw[:start], with, e.Raw[end:])
	var splits []int
	for _, at := range e.Splits {
		if at >= end && at > start {
			at += len(with) - (end - start)
		} else if at > start {
			at = min(at, start+len(with))
		}
		if at > 0 && at < len(e.Raw) {
			splits = append(splits, at)
		}
	}
	e.Splits = slices.Compact(splits)
}
