package play

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Shelf gives random access to exchanges that were read as a stream. It
// holds them compressed, and in a temporary file once they are many.
type Shelf[Note any] struct {
	// Items are in order of start, or in input order if any start is unknown.
	Items []ShelfItem[Note]
	file  store.File
}

// A ShelfItem is the place of one exchange, and what the caller noted about it.
type ShelfItem[Note any] struct {
	Note   Note
	Start  time.Time
	offset int64
	size   int
}

// FillShelf reads all exchanges and shelves those that choose accepts.
func FillShelf[Note any](exchanges iter.Seq2[*tape.Exchange, error], choose func(*tape.Exchange) (Note, bool)) (*Shelf[Note], error) {
	s := &Shelf[Note]{}
	r, w := io.Pipe()
	spooled := make(chan error)
	go func() {
		var err error
		s.file, err = store.Spool(r)
		if err != nil {
			err = fmt.Errorf("making a working copy of the tape: %w; point TMPDIR at a folder with room", err)
		}
		r.CloseWithError(err)
		spooled <- err
	}()
	err := s.write(w, exchanges, choose)
	_ = w.Close()
	if err := <-spooled; err != nil {
		return nil, err
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	if s.Timed() {
		slices.SortStableFunc(s.Items, func(a, b ShelfItem[Note]) int { return a.Start.Compare(b.Start) })
	}
	return s, nil
}

func (s *Shelf[Note]) write(w io.Writer, exchanges iter.Seq2[*tape.Exchange, error], choose func(*tape.Exchange) (Note, bool)) error {
	var (
		joiner  tape.Joiner
		encoded bytes.Buffer
		packed  []byte
		offset  int64
	)
	add := func(x *tape.Exchange) error {
		note, wanted := choose(x)
		if !wanted {
			return nil
		}
		encoded.Reset()
		if err := gob.NewEncoder(&encoded).Encode(x); err != nil {
			return fmt.Errorf("exchange %s: %w", x.ID, err)
		}
		packed = s2.Encode(packed[:cap(packed)], encoded.Bytes())
		s.Items = append(s.Items, ShelfItem[Note]{note, x.Start, offset, len(packed)})
		offset += int64(len(packed))
		_, err := w.Write(packed)
		return err
	}
	for x, err := range exchanges {
		if err != nil {
			return err
		}
		if whole := joiner.Add(x); whole != nil {
			if err := add(whole); err != nil {
				return err
			}
		}
	}
	for _, x := range joiner.Rest() {
		if err := add(x); err != nil {
			return err
		}
	}
	return nil
}

// Timed reports whether every exchange has a start.
func (s *Shelf[Note]) Timed() bool {
	return !slices.ContainsFunc(s.Items, func(item ShelfItem[Note]) bool { return item.Start.IsZero() })
}

// Load returns a copy of the i'th exchange. It may be called from any goroutine.
func (s *Shelf[Note]) Load(i int) (*tape.Exchange, error) {
	packed := make([]byte, s.Items[i].size)
	if _, err := s.file.ReadAt(packed, s.Items[i].offset); err != nil {
		return nil, fmt.Errorf("reading the working copy of the tape: %w", err)
	}
	encoded, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	x := new(tape.Exchange)
	return x, gob.NewDecoder(bytes.NewReader(encoded)).Decode(x)
}

// Close frees the temporary file.
func (s *Shelf[Note]) Close() error { return s.file.Close() }
