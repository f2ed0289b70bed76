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
	// longestSealDelay is how long a segment that has rolled waits for its open exchanges.
	longestSealDelay = time.Minute

	blockSize = 256 << 10
)

// A Segment takes the records of the exchanges that began in it.
type Segment struct {
	spool  *Spool
	marker journal.Marker
	file   *journalFile
	// wake says that there is work, and hurry that it should not wait for more.
	wake, hurry chan struct{}
	// retired is closed when the segment takes no more new exchanges.
	retired chan struct{}

	// These are guarded by the spool's mutex.
	queue []*block
	size  int64
	// open counts the exchanges that have not ended.
	open      int
	abandoned bool
}

// A block is a run of whole records on their way to the disk.
type block struct {
	data []byte
	// If this block is never written, its traffic is reported as lost, and the losses that it held are reported again.
	traffic, losses tally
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
func (seg *Segment) Chunk(r journal.Record) bool {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	traffic := tally{bytes: int64(len(r.Data))}
	switch {
	case seg.abandoned:
		seg.spool.lose(traffic)
	case !seg.spool.hasRoom(r):
		return false
	default:
		seg.spool.stats.Bytes += traffic.bytes
		seg.push(r, traffic)
	}
	return true
}

// Note records a head, a loss or an end. An exchange has few of these, so they
// are taken even when there is no room.
func (seg *Segment) Note(r journal.Record) {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	if !seg.abandoned {
		seg.push(r, tally{})
	}
	if r.Kind == journal.End {
		seg.open--
	}
}

// NoteLoss is [Segment.Note] for a loss that gives the size of what was omitted.
// If the record is itself lost, the size is reported again under an id of its own.
func (seg *Segment) NoteLoss(r journal.Record, omitted int64) {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	seg.pushLoss(r, tally{bytes: omitted})
}

func (seg *Segment) pushLoss(r journal.Record, lost tally) {
	if seg.abandoned {
		seg.spool.unreported.add(lost)
		return
	}
	seg.push(r, tally{})
	seg.queue[len(seg.queue)-1].losses.add(lost)
}

// Abandoned reports whether the journal was given up, with whatever had not been written.
func (seg *Segment) Abandoned() bool {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	return seg.abandoned
}

func (seg *Segment) push(r journal.Record, traffic tally) {
	b := seg.blockWithRoom(journal.Overhead + len(r.Exchange) + len(r.Data))
	before := len(b.data)
	b.data = seg.marker.Append(b.data, r)
	b.traffic.add(traffic)
	size := int64(len(b.data) - before)
	seg.spool.stats.Buffered += size
	seg.size += size
	if seg.size >= seg.spool.config.RollSize {
		seg.retire()
	}
}

func (seg *Segment) blockWithRoom(room int) *block {
	if len(seg.queue) == 0 {
		signal(seg.wake)
	} else if last := seg.queue[len(seg.queue)-1]; cap(last.data)-len(last.data) >= room {
		return last
	} else {
		signal(seg.hurry)
	}
	b, _ := seg.spool.blocks.Get().(*block)
	if b == nil || room > blockSize {
		b = &block{data: make([]byte, 0, max(room, blockSize))}
	}
	seg.queue = append(seg.queue, b)
	return b
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// retire stops new exchanges from coming to the segment. The spool's mutex is held.
func (seg *Segment) retire() {
	if seg.spool.current == seg {
		seg.spool.current = nil
		close(seg.retired)
		signal(seg.wake)
	}
}

// roll is retire for a caller that does not hold the mutex.
func (seg *Segment) roll() {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	seg.retire()
}

// run writes the journal until the segment is done, and then seals it.
func (seg *Segment) run() {
	age := time.AfterFunc(seg.spool.config.RollAge, seg.roll)
	written := make(chan struct{})
	var helpers sync.WaitGroup
	helpers.Go(func() { seg.syncUntil(written) })
	helpers.Go(func() { seg.sealEarlyUnless(written) })
	seg.writeAll()
	age.Stop()
	close(written)
	helpers.Wait()
	seg.spool.sealAndRemove(seg.file)
}
