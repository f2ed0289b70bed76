package tap

import (
	"fmt"
	"net/http"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Direction names one of an exchange's two bodies.
type Direction int

// The directions.
const (
	Request Direction = iota
	Response
)

// A body is one direction's progress. What is recorded of it is always a
// prefix: after a gap the rest could not be decoded, so it is only counted.
type body struct {
	kind journal.Kind
	name string
	seen int64
	// held is roughly what the filter has taken and not yet released.
	held int
	// refused is set once the spool has had no room for a chunk.
	refused bool

	// loss is the record that tells of the gap in this part, once there is one.
	loss      *journal.Record
	lostBytes int64
	lossCause string
}

// Chunk records what a read returned. It does not keep or change data. It
// returns the time after recording, for [Exchange.Waited].
func (x *Exchange) Chunk(d Direction, data []byte) time.Duration {
	now := x.Now()
	if len(data) == 0 || !x.lock() {
		return now
	}
	defer x.mu.Unlock()
	if d == Response && x.response.Status >= http.StatusBadRequest {
		data = x.secrets.Mask(data)
	}
	b := &x.bodies[d]
	within := len(data)
	if limit := x.tap.config.MaxBody; limit > 0 {
		within = int(max(0, min(int64(within), limit-b.seen)))
	}
	b.seen += int64(len(data))
	if chunk := (tape.Chunk{Offset: tape.At(now), Data: data[:within]}); x.filter == nil {
		x.store(b, chunk)
	} else if within > 0 {
		x.storeFiltered(d, chunk)
	}
	if within < len(data) {
		x.lose(b, now, len(data)-within, fmt.Sprintf("it passed the limit of %d bytes", x.tap.config.MaxBody))
	}
	if x.partSize >= x.tap.config.PartSize {
		x.nextPart()
	} else if x.filter == nil {
		return now
	}
	return x.Now()
}

func (x *Exchange) store(b *body, chunk tape.Chunk) {
	for data := chunk.Data; len(data) > 0; {
		piece := data[:min(len(data), journal.MaxChunk)]
		record := journal.Record{Kind: b.kind, Exchange: x.id, Seq: x.seq, Offset: chunk.Offset.Duration, Data: piece}
		if b.refused = b.refused || x.segment == nil || !x.segment.Chunk(record); b.refused {
			x.lose(b, chunk.Offset.Duration, len(data), "the disk was full, failing or too slow")
			return
		}
		x.seq++
		x.partSize += int64(len(piece))
		data = data[len(piece):]
	}
}

// lose counts bytes that are not recorded. The first are noted at once, so
// that the gap shows even after a crash.
func (x *Exchange) lose(b *body, at time.Duration, n int, cause string) {
	if x.segment == nil || x.segment.Abandoned() {
		x.tap.spool.LoseBytes(n)
		return
	}
	x.tap.spool.CountOmitted(n)
	b.lostBytes += int64(n)
	if b.loss != nil {
		return
	}
	// A loss that lies before the response's head tells readers that the response is whole.
	if b.kind == journal.RequestChunk && x.response.Offset.Known {
		at = max(0, min(at, x.response.Offset.Duration-1))
	}
	b.lossCause = fmt.Sprintf("the rest of the %s body was not recorded: %s", b.name, cause)
	b.loss = new(x.nextRecord(journal.Loss, at, journal.Details{Error: b.lossCause}))
	x.note(*b.loss)
}

// settleLoss writes the loss again, now with its size.
func (x *Exchange) settleLoss(b *body) {
	if b.loss != nil {
		b.loss.Data = encode(journal.Details{Error: b.lossCause, LostBytes: &b.lostBytes})
		x.segment.NoteLoss(*b.loss, b.lostBytes)
		b.loss, b.lostBytes = nil, 0
	}
}
