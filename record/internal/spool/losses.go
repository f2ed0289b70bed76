package spool

import (
	"encoding/json"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
)

// A tally is an amount of traffic. Bytes are those of bodies.
type tally struct{ exchanges, bytes int64 }

func (t *tally) add(more tally) {
	t.exchanges += more.exchanges
	t.bytes += more.bytes
}

// LoseExchange counts an exchange that passes unrecorded.
func (s *Spool) LoseExchange() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lose(tally{exchanges: 1})
}

// LoseBytes counts body bytes that have no exchange on the tape to tell of them.
func (s *Spool) LoseBytes(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lose(tally{bytes: int64(n)})
}

// CountOmitted counts body bytes whose loss is noted inside their exchange.
func (s *Spool) CountOmitted(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.LostBytes += int64(n)
}

// NoteLoss puts on the tape that traffic of unknown size was missed. Without room, the tape will have a loss anyway.
func (s *Spool) NoteLoss(cause string) {
	id, now := s.ids.next()
	details, _ := json.Marshal(journal.Details{StartUnixNS: now.UnixNano(), Error: cause}) // numbers and strings cannot fail
	note := journal.Record{Kind: journal.Loss, Exchange: id, Data: details}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.hasRoom(note) {
		s.currentSegment().pushLoss(note, tally{})
	}
}

func (s *Spool) lose(t tally) {
	s.unreported.add(t)
	s.stats.LostExchanges += t.exchanges
	s.stats.LostBytes += t.bytes
}

// reportLosses puts what has been lost on the tape, under an id of its own.
func (s *Spool) reportLosses() {
	if s.unreported == (tally{}) {
		return
	}
	id, now := s.ids.next()
	details, _ := json.Marshal(journal.Details{ // numbers and strings cannot fail
		StartUnixNS: now.UnixNano(), LostExchanges: &s.unreported.exchanges, LostBytes: &s.unreported.bytes,
		Error: "the disk was full, failing or too slow, or the scrubber could not keep up",
	})
	s.currentSegment().pushLoss(journal.Record{Kind: journal.Loss, Exchange: id, Data: details}, s.unreported)
	s.unreported = tally{}
}

// watchLosses notes losses on the tape when there is room, and logs them at a bearable rate.
func (s *Spool) watchLosses() {
	const logEvery = 10 * time.Second
	var logged tally
	var loggedAt time.Time
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
		}
		s.mu.Lock()
		if !s.closed && s.hasRoom(journal.Record{}) {
			s.reportLosses()
		}
		lost := tally{s.stats.LostExchanges, s.stats.LostBytes}
		s.mu.Unlock()
		if lost != logged && time.Since(loggedAt) >= logEvery {
			s.config.Logger.Warn("some traffic passed without being recorded", "lost_exchanges", lost.exchanges, "lost_bytes", lost.bytes)
			logged = lost
			loggedAt = time.Now()
		}
	}
}
