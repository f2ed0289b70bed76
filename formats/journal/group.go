package journal

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
)

const (
	// heldLimit bounds the memory for exchanges that have not ended yet. Beyond it
	// only their places are noted, and they are read a second time.
	heldLimit = 64 << 20
	// Frames are held in blocks, which unlike one growing slice are never copied and can be used again.
	blockSize = 4 << 10
)

// Exchanges yields the records of one exchange after another, valid until the
// next: first those that end, as they end, and then the others by id. Errors
// are those of [Scan].
func Exchanges(r io.ReaderAt, size int64) iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		g := grouper{file: r, unfinished: map[string]*gathering{}}
		for frame, err := range Scan(r, size) {
			if err != nil {
				if _, isDamage := err.(*Damage); !yield(nil, err) || !isDamage { //nolint:errorlint // Scan never wraps it
					return
				}
			} else if g.add(frame) && !yield(g.take(string(frame.Exchange))) {
				return
			}
		}
		for _, id := range slices.Sorted(maps.Keys(g.unfinished)) {
			if !yield(g.take(id)) {
				return
			}
		}
	}
}

type grouper struct {
	file       io.ReaderAt
	unfinished map[string]*gathering
	held       int
	// spare holds the blocks of finished exchanges, for others.
	spare   [][]byte
	records []Record
}

// A gathering is one exchange's frames: the first in memory, the rest in the file.
type gathering struct {
	blocks [][]byte
	later  []extent
}

type extent struct {
	at   int64
	size int
}

// add notes a frame, and reports whether it ends its exchange.
func (g *grouper) add(frame Frame) bool {
	if frame.Kind < Request || frame.Kind > End {
		return false
	}
	x := g.unfinished[string(frame.Exchange)]
	if x == nil {
		x = new(gathering)
		g.unfinished[string(frame.Exchange)] = x
	}
	if x.later == nil && g.makeRoom(x, len(frame.Raw)) {
		last := &x.blocks[len(x.blocks)-1]
		*last = append(*last, frame.Raw...)
	} else {
		x.later = append(x.later, extent{frame.At, len(frame.Raw)})
	}
	return frame.Kind == End
}

// makeRoom reports whether the exchange's last block now has room for size bytes.
func (g *grouper) makeRoom(x *gathering, size int) bool {
	if n := len(x.blocks); n > 0 && cap(x.blocks[n-1])-len(x.blocks[n-1]) >= size {
		return true
	}
	if size = max(size, blockSize); g.held+size > heldLimit {
		return false
	}
	g.held += size
	if n := len(g.spare); n > 0 && size == blockSize {
		x.blocks, g.spare = append(x.blocks, g.spare[n-1]), g.spare[:n-1]
	} else {
		x.blocks = append(x.blocks, make([]byte, 0, size))
	}
	return true
}

func (g *grouper) take(id string) ([]Record, error) {
	x := g.unfinished[id]
	delete(g.unfinished, id)
	g.records = g.records[:0]
	for _, block := range x.blocks {
		g.decodeAll(block)
		if g.held -= cap(block); cap(block) == blockSize {
			g.spare = append(g.spare, block[:0])
		}
	}
	rest, err := x.load(g.file)
	if err != nil {
		return nil, err
	}
	g.decodeAll(rest)
	return g.records, nil
}

func (g *grouper) decodeAll(frames []byte) {
	for len(frames) > 0 {
		size := frameSize(frames)
		record, _ := decode(frames[:size]) // Scan has checked it
		g.records, frames = append(g.records, record), frames[size:]
	}
}

// load reads the frames that were left in the file.
func (x *gathering) load(file io.ReaderAt) ([]byte, error) {
	total := 0
	for _, e := range x.later {
		total += e.size
	}
	frames := make([]byte, 0, total)
	for _, e := range x.later {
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
