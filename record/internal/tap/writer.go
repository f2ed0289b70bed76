package tap

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
)

// chunkOverhead is about what a chunk costs in memory besides its bytes, while it is queued or sealed.
const chunkOverhead = 128

// A writer is the last stage. It turns events into journal records.
type writer struct {
	// knowsBlocked is false for traffic that was only watched: nothing then waits for the client.
	knowsBlocked bool

	tap   *Tap
	id    []byte
	start time.Time

	// segment is nil if there was no room for the exchange.
	segment  *spool.Segment
	seq      int64
	partSize int64

	// The heads are kept, to be repeated in each part.
	request  *tape.Request
	response *tape.Response
	waits    waits
	gaps     [2]gap
}

// A gap is the end of a body that is not recorded. What is recorded is always a
// prefix: after a gap the rest could not be decoded, so it is only counted.
type gap struct {
	// refused is set once the spool has had no room for a chunk.
	refused bool
	// loss is the record that tells of the gap in this part, once there is one.
	loss  *journal.Record
	bytes int64
	cause string
}

var (
	chunkKinds = [2]journal.Kind{Request: journal.RequestChunk, Response: journal.Chunk}
	bodyNames  = [2]string{Request: "request", Response: "response"}
)

func (w *writer) take(e event) {
	w.waits = e.waits
	switch e.kind {
	case requestEvent:
		w.request = e.request
		w.segment = w.tap.spool.Begin(w.requestRecord())
	case responseEvent:
		w.response = e.response
		w.noteResponse()
	case chunkEvent:
		w.store(e.direction, e.at, e.data)
		if w.partSize >= w.tap.config.PartSize {
			w.nextPart(e.at)
		}
	case lossEvent:
		w.lose(e.direction, e.at, e.lost, e.cause)
	case nextPartEvent:
		w.nextPart(e.at)
	case endEvent:
		w.noteEnd(e.end)
	}
}

func (w *writer) store(d Direction, at time.Duration, data []byte) {
	gap := &w.gaps[d]
	for len(data) > 0 {
		piece := data[:min(len(data), journal.MaxChunk)]
		record := journal.Record{Kind: chunkKinds[d], Exchange: w.id, Seq: w.seq, Offset: at, Data: piece}
		gap.refused = gap.refused || w.segment == nil || !w.segment.Chunk(record)
		if gap.refused {
			w.lose(d, at, len(data), "the disk was full, failing or too slow")
			return
		}
		w.seq++
		w.partSize += int64(len(piece)) + chunkOverhead
		data = data[len(piece):]
	}
}

// lose counts bytes that are not recorded. The first are noted at once, so
// that the gap shows even after a crash.
func (w *writer) lose(d Direction, at time.Duration, n int, cause string) {
	if w.segment == nil || w.segment.Abandoned() {
		w.tap.spool.LoseBytes(n)
		return
	}
	w.tap.spool.CountOmitted(n)
	gap := &w.gaps[d]
	gap.bytes += int64(n)
	if gap.loss != nil {
		return
	}
	// A loss that lies before the response's head tells readers that the response is whole.
	if d == Request && w.response != nil {
		at = max(0, min(at, w.response.Offset.Duration-1))
	}
	gap.cause = fmt.Sprintf("the rest of the %s body was not recorded: %s", bodyNames[d], cause)
	gap.loss = new(w.nextRecord(journal.Loss, at, journal.Details{Error: gap.cause}))
	w.writeDetails(*gap.loss)
}

// settleLoss writes the loss again, now with its size.
func (w *writer) settleLoss(gap *gap) {
	if gap.loss == nil {
		return
	}
	gap.loss.Data = encode(journal.Details{Error: gap.cause, LostBytes: &gap.bytes})
	w.segment.NoteLoss(*gap.loss, gap.bytes)
	gap.loss = nil
	gap.bytes = 0
}

// nextPart ends this part and repeats the heads in a new one.
func (w *writer) nextPart(at time.Duration) {
	if w.segment == nil {
		return
	}
	w.noteEnd(&tape.End{Offset: tape.At(at), Outcome: tape.Continued})
	part := int32(1)
	if w.request.Part != nil {
		part += *w.request.Part
	}
	w.request.Part = &part
	w.partSize = 0
	w.segment = w.tap.spool.Continue(w.segment, w.requestRecord())
	if w.response != nil {
		w.noteResponse()
	}
}

func (w *writer) requestRecord() journal.Record {
	h := w.request
	return w.nextRecord(journal.Request, 0, journal.Details{
		StartUnixNS: w.start.UnixNano(), Protocol: h.Protocol, Method: h.Method, Target: h.Target, URL: h.URL,
		Headers: journalHeaders(h.Headers), Labels: h.Labels, Source: h.Source, Host: h.Host, Recorder: h.Recorder,
		Fidelity: string(h.Fidelity), Scrubbed: h.Scrubbed, SampleRate: h.SampleRate, Part: h.Part,
	})
}

func (w *writer) noteResponse() {
	r := w.response
	w.writeDetails(w.nextRecord(journal.Response, r.Offset.Duration, journal.Details{Status: r.Status, Headers: journalHeaders(r.Headers)}))
}

func (w *writer) noteEnd(end *tape.End) {
	for d := range w.gaps {
		w.settleLoss(&w.gaps[d])
	}
	details := journal.Details{Outcome: string(end.Outcome), Error: end.Error, Headers: journalHeaders(end.Trailers)}
	if w.waits.sent.Known {
		details.SentNS = new(int64(w.waits.sent.Duration))
	}
	if w.response != nil && w.knowsBlocked {
		details.BlockedNS = new(int64(w.waits.blocked))
	}
	w.writeDetails(w.nextRecord(journal.End, end.Offset.Duration, details))
}

func journalHeaders(headers tape.Headers) []journal.Header {
	if headers == nil {
		return nil // unknown, which is not the same as none
	}
	converted := make([]journal.Header, len(headers))
	for i, h := range headers {
		converted[i] = journal.Header(h)
	}
	return converted
}

func (w *writer) nextRecord(kind journal.Kind, offset time.Duration, details journal.Details) journal.Record {
	w.seq++
	return journal.Record{Kind: kind, Exchange: w.id, Seq: w.seq - 1, Offset: offset, Data: encode(details)}
}

func encode(details journal.Details) []byte {
	data, _ := json.Marshal(details) // strings and finite numbers cannot fail
	return data
}

// writeDetails writes a record that is not a chunk.
func (w *writer) writeDetails(r journal.Record) {
	if w.segment != nil {
		w.segment.Note(r)
	}
}
