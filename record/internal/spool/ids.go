package spool

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"sync/atomic"
	"time"
)

// sortable keeps the order of the bytes it encodes.
var sortable = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// ids are a start time followed by the recorder's id, so they are unique
// everywhere and sort by start.
type ids struct {
	recorder string
	latest   atomic.Int64
}

func newIDs() *ids {
	var random [5]byte
	_, _ = rand.Read(random[:]) // it never fails
	return &ids{recorder: sortable.EncodeToString(random[:])}
}

func (g *ids) next(start time.Time) []byte {
	for {
		// The wall clock can repeat itself, or step back.
		latest := g.latest.Load()
		if tick := max(start.UnixNano(), latest+1); g.latest.CompareAndSwap(latest, tick) {
			return append(sortable.AppendEncode(nil, binary.BigEndian.AppendUint64(nil, uint64(tick))), g.recorder...)
		}
	}
}
