package spool

import (
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
)

// ids are a start time followed by the recorder's id, so they are unique
// everywhere and sort by start.
type ids struct {
	recorder string

	mu     sync.Mutex
	latest int64
}

func newIDs() *ids { return &ids{recorder: journal.NewRecorderID()} }

// next reads the clock under the lock, so that ids and starts are in the same order.
func (g *ids) next() (id []byte, start time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	start = time.Now()
	return g.idAt(start), start
}

// IDAt returns the id for an exchange that started a moment ago.
func (s *Spool) IDAt(start time.Time) []byte {
	s.ids.mu.Lock()
	defer s.ids.mu.Unlock()
	return s.ids.idAt(start)
}

func (g *ids) idAt(start time.Time) []byte {
	g.latest = max(start.UnixNano(), g.latest+1) // the wall clock can repeat itself, or step back
	return journal.ExchangeID(g.latest, g.recorder)
}
