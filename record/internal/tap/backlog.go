package tap

import (
	"bytes"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// gatherFor lets the traffic get ahead before the filter takes a core, and spares a wake-up for each chunk.
	gatherFor = 10 * time.Millisecond
	// exchangeOverhead is about what an exchange's heads and stages cost in memory.
	exchangeOverhead = 4 << 10

	tooSlow = "the scrubber could not keep up"
)

// A budget is the memory that all exchanges together may have waiting for the filter, or held by it.
type budget struct {
	limit int64
	used  atomic.Int64
}

// reserve reports whether there was room. The last of it is kept for small
// chunks, so that one bulky body does not cut the streams beside it.
func (b *budget) reserve(n int) bool {
	limit := b.limit
	if n > exchangeOverhead {
		limit -= limit / 16
	}
	if b.used.Add(int64(n)) > limit {
		b.add(-n)
		return false
	}
	return true
}

func (b *budget) add(n int) { b.used.Add(int64(n)) }

// A backlog is the stage that takes the filter out of the traffic's path. It
// queues events, and a goroutine of its own passes them on. A chunk for which
// the budget has no room becomes a loss.
type backlog struct {
	tap  *Tap
	next stage

	mu    sync.Mutex
	queue []event
	// draining is true from the first queued event until the queue is found empty.
	draining bool
	// cut is set for a body that has lost a chunk, since the rest could not be decoded.
	cut [2]bool
	// lastLoss is one more than the index of a body's loss in the queue, or 0.
	lastLoss [2]int
}

// newBacklog takes over an exchangeOverhead that has been reserved, until the exchange's end has passed.
func newBacklog(t *Tap, next stage) *backlog {
	t.backlogs.Add(1)
	return &backlog{tap: t, next: next}
}

func (b *backlog) take(e event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.kind == chunkEvent {
		e = b.keepOrLose(e)
	}
	if e.kind == lossEvent {
		// Losses add up, so that they take no memory while the filter is stuck.
		if i := b.lastLoss[e.direction]; i > 0 {
			b.queue[i-1].lost += e.lost
			return
		}
		b.lastLoss[e.direction] = len(b.queue) + 1
	}
	b.queue = append(b.queue, e)
	if !b.draining {
		b.draining = true
		time.AfterFunc(gatherFor, b.drain)
	}
}

func (b *backlog) keepOrLose(chunk event) event {
	d := chunk.direction
	b.cut[d] = b.cut[d] || !b.tap.budget.reserve(len(chunk.data)+chunkOverhead)
	if b.cut[d] {
		return event{kind: lossEvent, at: chunk.at, waits: chunk.waits, direction: d, lost: len(chunk.data), cause: tooSlow}
	}
	chunk.data = bytes.Clone(chunk.data)
	return chunk
}

func (b *backlog) drain() {
	for events := b.takeQueue(); len(events) > 0; events = b.takeQueue() {
		for i, e := range events {
			events[i] = event{} // so that its bytes can be freed
			b.next.take(e)
			switch e.kind {
			case chunkEvent:
				b.tap.budget.add(-len(e.data) - chunkOverhead)
			case endEvent:
				b.tap.budget.add(-exchangeOverhead)
				b.tap.backlogs.Done()
			}
		}
	}
}

func (b *backlog) takeQueue() []event {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.queue
	b.queue = nil
	b.lastLoss = [2]int{}
	b.draining = len(events) > 0
	return events
}

// unrecorded is the only stage of an exchange for which the budget had no room. It counts what passes.
type unrecorded struct{ tap *Tap }

func (u unrecorded) take(e event) {
	switch e.kind {
	case requestEvent:
		u.tap.spool.LoseExchange()
	case chunkEvent, lossEvent:
		u.tap.spool.LoseBytes(len(e.data) + e.lost)
	}
}
