package spool

import (
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
)

const (
	// flushDelay gathers records into one write, well inside the 100 ms that a crash may cost.
	flushDelay = 25 * time.Millisecond
	// syncEvery is well inside the second that a power loss may cost.
	syncEvery  = 400 * time.Millisecond
	retryEvery = 200 * time.Millisecond
	// longestWait is how long a segment that has rolled waits for its open exchanges.
	longestWait = time.Minute

	blockSize = 256 << 10
)

// A Segment takes the records of the exchanges that began in it.
type Segment struct {
	spool  *Spool
	marker journal.Marker
	file   *journalFile
	// wake says that there is work, and hurry that it should not wait for more.
	wake, hurry chan struct{}
	retired     chan struct{}

	// These are guarded by the spool's mutex.
	queue     []*block
	size      int64
	open      int
	abandoned bool
}

// A block is a run of whole records on their way to the disk.
type block struct {
	data []byte
	// worth is the traffic in the records, and notes the losses they tell of.
	worth, notes tally
}

func newSegment(s *Spool, name string) *Segment {
	marker := journal.NewMarker()
	return &Segment{
		spool: s, marker: marker, file: &journalFile{config: &s.config, segment: name, marker: marker},
		wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), retired: make(chan struct{}),
	}
}

// Chunk records a piece of a body, and reports false if there is no room. The
// caller must then note the loss.
func (g *Segment) Chunk(r journal.Record) bool {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	worth := tally{bytes: int64(len(r.Data))}
	switch {
	case g.abandoned:
		g.spool.lose(worth)
	case !g.spool.hasRoom(r):
		return false
	default:
		g.spool.stats.Bytes += worth.bytes
		g.push(r, worth)
	}
	return true
}

// Note records a head, a loss or an end. An exchange has few of these, so they
// are taken even when there is no room.
func (g *Segment) Note(r journal.Record) {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	if !g.abandoned {
		g.push(r, tally{})
	}
	if r.Kind == journal.End {
		g.open--
	}
}

// NoteLoss is [Segment.Note] for a loss that gives the size of what was omitted.
// If the record is itself lost, the size is told elsewhere.
func (g *Segment) NoteLoss(r journal.Record, omitted int64) {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	g.pushLoss(r, tally{bytes: omitted})
}

func (g *Segment) pushLoss(r journal.Record, lost tally) {
	if g.abandoned {
		g.spool.unnoted.add(lost)
		return
	}
	g.push(r, tally{})
	g.queue[len(g.queue)-1].notes.add(lost)
}

// Abandoned reports whether the journal was given up, with whatever had not been written.
func (g *Segment) Abandoned() bool {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	return g.abandoned
}

func (g *Segment) push(r journal.Record, worth tally) {
	b := g.blockWithRoom(journal.Overhead + len(r.Exchange) + len(r.Data))
	before := len(b.data)
	b.data = g.marker.Append(b.data, r)
	b.worth.add(worth)
	size := int64(len(b.data) - before)
	g.spool.stats.Buffered += size
	if g.size += size; g.size >= g.spool.config.RollSize {
		g.retire()
	}
}

func (g *Segment) blockWithRoom(room int) *block {
	if len(g.queue) == 0 {
		signal(g.wake)
	} else if last := g.queue[len(g.queue)-1]; cap(last.data)-len(last.data) >= room {
		return last
	} else {
		signal(g.hurry)
	}
	b, _ := g.spool.blocks.Get().(*block)
	if b == nil || room > blockSize {
		b = &block{data: make([]byte, 0, max(room, blockSize))}
	}
	g.queue = append(g.queue, b)
	return b
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// retire stops new exchanges from coming to the segment. The spool's mutex is held.
func (g *Segment) retire() {
	if g.spool.current == g {
		g.spool.current = nil
		close(g.retired)
		signal(g.wake)
	}
}

func (g *Segment) roll() {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	g.retire()
}

// run is the life of the segment.
func (g *Segment) run() {
	age := time.AfterFunc(g.spool.config.RollAge, g.roll)
	written := make(chan struct{})
	var helpers sync.WaitGroup
	helpers.Go(func() { g.syncUntil(written) })
	helpers.Go(func() { g.sealEarlyUnless(written) })
	g.writeAll()
	age.Stop()
	close(written)
	helpers.Wait()
	g.spool.sealAndRemove(g.file)
}
