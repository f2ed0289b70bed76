package journal

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"
)

const (
	// heldLimit bounds the memory for exchanges that have not ended yet. Beyond it
	// only the positions of their records are kept, and those are read a second time.
	heldLimit = 64 << 20
	// Frames are held in blocks, which unlike one growing slice are never copied and can be used again.
	blockSize = 4 << 10
)

// Exchanges yields the records of one exchange after another, valid until the
// next: first those that end, as they end, and then the others by id. Errors
// are those of [Scan].
func Exchanges(file io.ReaderAt, size int64) iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		r := NewReader(file)
		for records, err := range r.Ended(size) {
			if !yield(records, err) || err != nil && !isDamage(err) {
				return
			}
		}
		r.Rest()(yield)
	}
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

// A Reader groups a journal's records by exchange. It resumes where it stopped,
// so it can follow a journal that is still being written.
type Reader struct {
	scanner scanner
	open    map[string]*openExchange
	// held is the size of the open exchanges' blocks.
	held int
	// spare holds the blocks of finished exchanges, for others.
	spare   [][]byte
	records []Record
}

// An openExchange is the frames so far of one exchange: the first in memory, the rest in the file.
type openExchange struct {
	blocks [][]byte
	inFile []extent
	Progress
}

// Progress is how far an exchange that has not ended has come.
type Progress struct {
	ID      string
	Records int
	// LastChunk is the offset of the response's latest chunk.
	LastChunk time.Duration
	// OnlyLoss means that it is a note of lost traffic, which never ends.
	OnlyLoss bool
}

type extent struct {
	at   int64
	size int
}

// NewReader returns a reader at the start of a journal.
func NewReader(file io.ReaderAt) *Reader {
	return &Reader{scanner: newScanner(file, 0), open: map[string]*openExchange{}}
}

// Ended reads on, up to the given size of the file, and yields the records of
// each exchange that ends there, valid until the next. It may be called again,
// when the file has grown or after a break; nothing is yielded twice.
//
// It goes on after a [*Damage], and ends at any other error. Bytes after the
// last intact record may be a write in progress, so they wait for the next call.
func (r *Reader) Ended(size int64) iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		for frame, err := range r.scanner.frames(size) {
			if err != nil {
				if !yield(nil, err) {
					return
				}
				continue
			}
			r.add(frame)
			if frame.Kind == End && !yield(r.Take(string(frame.Exchange))) {
				return
			}
		}
	}
}

// Open yields, by id, the records so far of the exchanges that have not ended,
// and keeps them. A loss that belongs to no exchange has no end, and is among them.
func (r *Reader) Open() iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		for _, id := range slices.Sorted(maps.Keys(r.open)) {
			if !yield(r.recordsOf(r.open[id])) {
				return
			}
		}
	}
}

// Rest is for a journal that will grow no more, after [Reader.Ended]. It yields
// any damage after the last intact record, and then the open exchanges.
func (r *Reader) Rest() iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		if err := r.scanner.checkTail(); err != nil && !yield(nil, err) {
			return
		}
		r.Open()(yield)
	}
}

func (r *Reader) add(frame Frame) {
	if frame.Kind < Request || frame.Kind > End {
		return
	}
	x := r.open[string(frame.Exchange)]
	if x == nil {
		x = &openExchange{Progress: Progress{ID: string(frame.Exchange), OnlyLoss: true}}
		r.open[x.ID] = x
	}
	x.Records++
	x.OnlyLoss = x.OnlyLoss && frame.Kind == Loss
	if frame.Kind == Chunk {
		x.LastChunk = frame.Offset
	}
	if x.inFile == nil && r.makeRoom(x, len(frame.Raw)) {
		last := &x.blocks[len(x.blocks)-1]
		*last = append(*last, frame.Raw...)
	} else {
		x.inFile = append(x.inFile, extent{frame.At, len(frame.Raw)})
	}
}

// makeRoom reports whether the exchange's last block now has room for size bytes.
func (r *Reader) makeRoom(x *openExchange, size int) bool {
	if n := len(x.blocks); n > 0 && cap(x.blocks[n-1])-len(x.blocks[n-1]) >= size {
		return true
	}
	size = max(size, blockSize)
	if r.held+size > heldLimit {
		return false
	}
	r.held += size
	if n := len(r.spare); n > 0 && size == blockSize {
		x.blocks = append(x.blocks, r.spare[n-1])
		r.spare = r.spare[:n-1]
	} else {
		x.blocks = append(x.blocks, make([]byte, 0, size))
	}
	return true
}

// Progress yields that of each open exchange, in no order, and at little cost.
func (r *Reader) Progress() iter.Seq[Progress] {
	return func(yield func(Progress) bool) {
		for _, x := range r.open {
			if !yield(x.Progress) {
				return
			}
		}
	}
}

// Peek returns the records so far of an open exchange, valid until the reader's next use.
func (r *Reader) Peek(id string) ([]Record, error) { return r.recordsOf(r.open[id]) }

// Take is like [Reader.Peek], and forgets the exchange.
func (r *Reader) Take(id string) ([]Record, error) {
	x := r.open[id]
	delete(r.open, id)
	for _, block := range x.blocks {
		r.held -= cap(block)
		if cap(block) == blockSize {
			r.spare = append(r.spare, block[:0])
		}
	}
	return r.recordsOf(x)
}

func (r *Reader) recordsOf(x *openExchange) ([]Record, error) {
	clear(r.records) // or they would keep the last exchange's bytes alive
	r.records = r.records[:0]
	for _, block := range x.blocks {
		r.decodeAll(block)
	}
	rest, err := x.load(r.scanner.file)
	if err != nil {
		return nil, err
	}
	r.decodeAll(rest)
	return r.records, nil
}

func (r *Reader) decodeAll(frames []byte) {
	for len(frames) > 0 {
		size := frameSize(frames)
		record, _ := decode(frames[:size]) // the scanner has checked it
		r.records = append(r.records, record)
		frames = frames[size:]
	}
}

// load reads the frames that were left in the file.
func (x *openExchange) load(file io.ReaderAt) ([]byte, error) {
	total := 0
	for _, e := range x.inFile {
		total += e.size
	}
	frames := make([]byte, 0, total)
	for _, e := range x.inFile {
		frame := frames[len(frames):][:e.size]
		if n, err := file.ReadAt(frame, e.at); n < e.size {
			return nil, err
		}
		if !intact(frame) {
			return nil, fmt.Errorf("byte %d: the journal changed while it was read; read it again", e.at)
		}
		frames = frames[:len(frames)+e.size]
	}
	return frames, nil
}
