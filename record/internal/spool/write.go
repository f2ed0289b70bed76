package spool

import (
	"fmt"
	"time"
)

// writeAll moves records to the journal until the segment has rolled and its
// exchanges have ended, or until it is given up.
func (seg *Segment) writeAll() {
	delay := time.NewTimer(flushDelay)
	defer delay.Stop()
	for range seg.wake {
		delay.Reset(flushDelay)
		select {
		case <-delay.C:
		case <-seg.hurry:
		case <-seg.spool.closing:
		}
		blocks, last := seg.take()
		seg.replaceIfDeleted()
		for i, b := range blocks {
			if err := seg.writeWithRetries(b.data); err != nil {
				seg.abandon(blocks[i:], err)
				return
			}
			seg.release(b)
		}
		if last {
			return
		}
	}
}

func (seg *Segment) take() (blocks []*block, last bool) {
	seg.spool.mu.Lock()
	defer seg.spool.mu.Unlock()
	blocks, seg.queue = seg.queue, nil
	return blocks, seg.spool.current != seg && seg.open == 0
}

func (seg *Segment) release(b *block) {
	seg.spool.mu.Lock()
	seg.spool.stats.Buffered -= int64(len(b.data))
	seg.spool.mu.Unlock()
	if cap(b.data) == blockSize {
		*b = block{data: b.data[:0]}
		seg.spool.blocks.Put(b)
	}
}

// writeWithRetries tries again for a while, since a full disk is often soon relieved.
func (seg *Segment) writeWithRetries(data []byte) error {
	err := seg.file.append(data)
	if err == nil {
		return nil
	}
	log := seg.spool.config.Logger
	log.Error("cannot write the journal; traffic is not affected, and recording resumes when the disk does", "error", err)
	if !seg.file.isEmpty() {
		seg.roll() // the trouble may be this file's alone
	}
	giveUp := time.Now().Add(seg.spool.config.RetryFor)
	for err != nil {
		if time.Now().After(giveUp) || seg.spool.isClosing() {
			return err
		}
		time.Sleep(retryEvery)
		err = seg.file.append(data)
	}
	log.Info("the journal can be written again")
	return nil
}

// abandon counts what will never be written. Exchanges that are partly in the
// journal read as interrupted.
func (seg *Segment) abandon(unwritten []*block, cause error) {
	s := seg.spool
	s.mu.Lock()
	seg.abandoned = true
	seg.retire()
	for _, b := range append(unwritten, seg.queue...) {
		s.stats.Buffered -= int64(len(b.data))
		s.stats.Exchanges -= b.traffic.exchanges
		s.stats.Bytes -= b.traffic.bytes
		s.lose(b.traffic)
		s.unreported.add(b.losses)
	}
	seg.queue = nil
	s.mu.Unlock()
	s.diskError(fmt.Errorf("the last of the traffic could not be recorded: %w", cause))
}

// syncUntil runs apart from writing, so that a slow sync does not hold records in memory.
func (seg *Segment) syncUntil(written <-chan struct{}) {
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	for done := false; !done; {
		select {
		case <-written:
			done = true
		case <-ticker.C:
		}
		if seg.file.isDeleted() {
			signal(seg.wake)
		}
		if err := seg.file.sync(); err != nil {
			seg.spool.config.Logger.Error("cannot sync the journal; a power loss would cost more than a second", "error", err)
			seg.spool.diskError(err)
			seg.roll()
		}
	}
}
