package tape

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
)

// ReadJournal yields the exchanges of a recorder's journal. Those without an
// end are [Exchange.Open] if the journal is live, and otherwise [Interrupted].
// Damage yields an [ErrDamaged] error and a [Loss], and reading goes on.
//
// Most callers want [Read], which also knows what has been sealed since.
func ReadJournal(r io.ReaderAt, size int64, live bool) iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		var x Exchange
		for records, err := range journal.Exchanges(r, size) {
			damage, isDamage := errors.AsType[*journal.Damage](err)
			switch {
			case isDamage:
				if !yield(nil, damagef("%w; the records around them were read", err)) {
					return
				}
				x.reset(fmt.Sprint("damage-at-", damage.At))
				x.add(row{kind: kindLoss, details: &details{LostBytes: &damage.Bytes, Error: "the journal was damaged"}})
			case err != nil:
				yield(nil, err)
				return
			default:
				x.fromJournal(records, live)
			}
			next := &x
			if x.InParts() {
				next = x.Clone()
			}
			if !yield(next, nil) {
				return
			}
		}
	}
}

var journalKinds = [...]kind{
	journal.Request: kindRequest, journal.RequestChunk: kindRequestChunk, journal.Response: kindResponse,
	journal.Chunk: kindChunk, journal.Loss: kindLoss, journal.End: kindEnd,
}

func (x *Exchange) fromJournal(records []journal.Record, live bool) {
	x.reset(string(records[0].Exchange))
	if records[0].Kind == journal.Request {
		x.FirstSeq = records[0].Seq
	}
	nextSeq := x.FirstSeq
	last := At(0)
	lossBySeq := map[int64]int{}
	for _, record := range records {
		r, ok := x.journalRow(record)
		if !ok {
			continue // the next record shows the gap
		}
		// A loss is written when it begins, and again when its size is known.
		if i, again := lossBySeq[record.Seq]; again && r.kind == kindLoss {
			x.Losses[i].Bytes = r.details.LostBytes
			continue
		}
		if record.Seq > nextSeq {
			x.addLoss(last, "records of this exchange were damaged in the journal")
		}
		if r.kind == kindLoss {
			lossBySeq[record.Seq] = len(x.Losses)
		}
		x.add(r)
		nextSeq = max(nextSeq, record.Seq+1)
		last = r.offset
	}
	switch {
	case x.End.Outcome == Continued && x.Request.Part == nil:
		x.Request.Part = new(int32(0))
	case x.End.Outcome != "" || x.OnlyLoss():
	case live:
		x.Open = true
	default:
		x.add(row{kind: kindEnd, details: &details{Outcome: string(Interrupted), Error: "recording stopped before the exchange ended"}})
	}
}

func (x *Exchange) journalRow(record journal.Record) (r row, ok bool) {
	r = row{kind: journalKinds[record.Kind], offset: At(record.Offset)}
	if !r.kind.hasDetails() {
		r.data = record.Data
		return r, true
	}
	var in rowHead
	if json.Unmarshal(record.Data, &in) != nil {
		return r, false
	}
	if in.StartUnixNS != nil {
		x.Start = time.Unix(0, *in.StartUnixNS)
	}
	r.details = &in.details
	return r, true
}
