package spool

import (
	"fmt"
	"time"
)

// writeAll moves records to the journal until the segment has rolled and its
// exchanges have ended, or until it is given up.
func (g *Segment) writeAll() {
	delay := time.NewTimer(flushDelay)
	defer delay.Stop()
	for range g.wake {
		delay.Reset(flushDelay)
		select {
		case <-delay.C:
		case <-g.hurry:
		case <-g.spool.closing:
		}
		blocks, last := g.take()
		for i, b := range blocks {
			if err := g.writePatiently(b.data); err != nil {
				g.abandon(blocks[i:], err)
				return
			}
			g.release(b)
		}
		if last {
			return
		}
	}
}

func (g *Segment) take() (blocks []*block, last bool) {
	g.spool.mu.Lock()
	defer g.spool.mu.Unlock()
	blocks, g.queue = g.queue, nil
	return blocks, g.spool.current != g && g.open == 0
}

func (g *Segment) release(b *block) {
	g.spool.mu.Lock()
	g.spool.stats.Buffered -= int64(len(b.data))
	g.spool.mu.Unlock()
	if cap(b.data) == blockSize {
		*b = block{data: b.data[:0]}
		g.spool.blocks.Put(b)
	}
}

// writePatiently tries again for a while, since a full disk is often soon relieved.
func (g *Segment) writePatiently(data []byte) error {
	err := g.file.append(data)
	if err == nil {
		return nil
	}
	log := g.spool.config.Logger
	log.Error("cannot write the journal; traffic is not affected, and recording resumes when the disk does", "error", err)
	if !g.file.isEmpty() {
		g.roll() // the trouble may be this file's alone
	}
	for giveUp := time.Now().Add(g.spool.config.Patience); err != nil; err = g.file.append(data) {
		if time.Now().After(giveUp) || g.spool.isClosing() {
			return err
		}
		time.Sleep(retryEvery)
	}
	log.Info("the journal can be written again")
	return nil
}

// abandon counts what will never be written. Exchanges that are partly in the
// journal read as interrupted.
func (g *Segment) abandon(unwritten []*block, cause error) {
	s := g.spool
	s.mu.Lock()
	g.abandoned = true
	g.retire()
	for _, b := range append(unwritten, g.queue...) {
		s.stats.Buffered -= int64(len(b.data))
		s.stats.Exchanges -= b.worth.exchanges
		s.stats.Bytes -= b.worth.bytes
		s.lose(b.worth)
		s.unnoted.add(b.notes)
	}
	g.queue = nil
	s.mu.Unlock()
	s.diskError(fmt.Errorf("the last of the traffic could not be recorded: %w", cause))
}

// syncUntil runs apart from writing, so that a slow sync does not hold records in memory.
func (g *Segment) syncUntil(written <-chan struct{}) {
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	for done := false; !done; {
		select {
		case <-written:
			done = true
		case <-ticker.C:
		}
		if err := g.file.sync(); err != nil {
			g.spool.config.Logger.Error("cannot sync the journal; a power loss would cost more than a second", "error", err)
			g.spool.diskError(err)
			g.roll()
		}
	}
}
