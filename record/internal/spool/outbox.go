package spool

import (
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// Tidy deletes the files that retention or an upload has done with.
func (s *Spool) Tidy() { s.enforceRetention() }

// remove deletes a sealed file, and reports whether it did. One that was still
// to be uploaded is counted as lost, and a loss record takes its place.
func (s *Spool) remove(path string) (bool, error) {
	outbox := s.config.Outbox
	if outbox == nil || outbox.Uploaded(path) {
		err := os.Remove(path)
		return err == nil, err
	}
	s.abandoning.Lock()
	defer s.abandoning.Unlock()
	if s.isClosing() {
		return false, nil
	}
	held := contentsOf(tape.Read(path))
	removed, err := outbox.Abandon(path)
	if removed {
		s.config.Logger.Warn("retention deleted a file that was not uploaded", "file", path, "lost_exchanges", held.traffic.exchanges)
		s.noteDeleted(held, "retention deleted "+filepath.Base(path)+" before it could be uploaded")
	}
	return removed, err
}

// contents are the traffic in a file, and the losses that it reports.
type contents struct {
	traffic, losses tally
	// earliest is the first start.
	earliest time.Time
}

func contentsOf(exchanges iter.Seq2[*tape.Exchange, error]) contents {
	c := contents{earliest: time.Now()}
	for x, err := range exchanges {
		if err != nil {
			continue
		}
		if !x.OnlyLoss() {
			c.traffic.exchanges++
		}
		if !x.Start.IsZero() && x.Start.Before(c.earliest) {
			c.earliest = x.Start
		}
		c.traffic.bytes += sizeOf(x.RequestChunks) + sizeOf(x.Chunks)
		for _, loss := range x.Losses {
			c.losses.add(tally{orZero(loss.Exchanges), orZero(loss.Bytes)})
		}
	}
	return c
}

func sizeOf(chunks []tape.Chunk) (size int64) {
	for _, chunk := range chunks {
		size += int64(len(chunk.Data))
	}
	return size
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

// noteDeleted dates the note as the traffic, so that a reader of that time sees it.
func (s *Spool) noteDeleted(held contents, cause string) {
	lost := held.traffic
	lost.add(held.losses)
	details, _ := json.Marshal(journal.Details{ // numbers and strings cannot fail
		StartUnixNS: held.earliest.UnixNano(), LostExchanges: &lost.exchanges, LostBytes: &lost.bytes,
		Error: cause,
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.LostExchanges += held.traffic.exchanges
	s.stats.LostBytes += held.traffic.bytes
	id, _ := s.ids.next()
	s.currentSegment().pushLoss(journal.Record{Kind: journal.Loss, Exchange: id, Data: details}, lost)
}

// finishAbandoning seals the note of a file that was being deleted as the spool closed.
func (s *Spool) finishAbandoning() {
	s.abandoning.Lock()
	defer s.abandoning.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finishCurrent()
}
