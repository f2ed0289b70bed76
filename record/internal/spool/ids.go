package spool

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"sync"
	"time"
)

// sortable keeps the order of the bytes it encodes.
var sortable = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// ids are a start time followed by the recorder's id, so they are unique
// everywhere and sort by start.
type ids struct {
	recorder string

	mu     sync.Mutex
	latest int64
}

func newIDs() *ids {
	var random [5]byte
	_, _ = rand.Read(random[:]) // it never fails
	return &ids{recorder: sortable.EncodeToString(random[:])}
}

// next reads the clock under the lock, so that ids and starts are in the same order.
func (g *ids) next() (id []byte, start time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	start = time.Now()
	g.latest = max(start.UnixNano(), g.latest+1) // the wall clock can repeat itself, or step back
	return append(sortable.AppendEncode(nil, binary.BigEndian.AppendUint64(nil, uint64(g.latest))), g.recorder...), start
}
