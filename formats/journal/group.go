package journal

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
)

// heldLimit bounds the memory for exchanges that have not ended yet. Beyond it
// only their places are noted, and they are read a second time.
const heldLimit = 64 << 20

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
	// spare holds the buffers of finished exchanges, for new ones.
	spare   [][]byte
	records []Record
}

// A gathering is one exchange's frames: the first in memory, the rest in the file.
type gathering struct {
	frames []byte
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
		if n := len(g.spare); n > 0 {
			x.frames, g.spare = g.spare[n-1][:0], g.spare[:n-1]
		}
		g.unfinished[string(frame.Exchange)] = x
	}
	if x.later == nil && g.held+len(frame.Raw) <= heldLimit {
		x.frames = append(x.frames, frame.Raw...)
		g.held += len(frame.Raw)
	} else {
		x.later = append(x.later, extent{frame.At, len(frame.Raw)})
	}
	return frame.Kind == End
}

func (g *grouper) take(id string) ([]Record, error) {
	x := g.unfinished[id]
	delete(g.unfinished, id)
	g.held -= len(x.frames)
	frames, err := x.load(g.file)
	if err != nil {
		return nil, err
	}
	if cap(frames) <= 128<<10 && len(g.spare) < 64 {
		g.spare = append(g.spare, frames)
	}
	g.records = g.records[:0]
	for len(frames) > 0 {
		size := frameSize(frames)
		record, _ := decode(frames[:size]) // Scan has checked it
		g.records, frames = append(g.records, record), frames[size:]
	}
	return g.records, nil
}

func (x *gathering) load(file io.ReaderAt) ([]byte, error) {
	total := 0
	for _, e := range x.later {
		total += e.size
	}
	frames := slices.Grow(x.frames, total)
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
