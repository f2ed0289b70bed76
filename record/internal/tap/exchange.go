package tap

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
)

// ErrStopped is why an exchange is interrupted at shutdown.
var ErrStopped = errors.New("the recorder was stopped")

// An Exchange is being recorded. It is safe for concurrent use. Its methods do
// nothing when it is nil or has ended, and never wait for the disk.
type Exchange struct {
	tap   *Tap
	start time.Time
	id    []byte
	// requestLength is what the head announced, or -1.
	requestLength int64
	secrets       redact.Secrets

	mu sync.Mutex
	// segment is nil if there was no room for the exchange.
	segment *spool.Segment
	seq     int64
	ended   bool

	head     tape.Request
	response tape.Response
	bodies   [2]body
	sent     tape.Offset
	blocked  time.Duration
	filter   *guardedFilter

	partSize  int64
	partTimer *time.Timer
}

func (x *Exchange) begin() {
	x.bodies = [2]body{Request: {kind: journal.RequestChunk, name: "request"}, Response: {kind: journal.Chunk, name: "response"}}
	if x.tap.config.NewFilter != nil {
		x.filter = newGuardedFilter(x.tap)
		x.filter.request(&x.head)
	}
	x.segment = x.tap.spool.Begin(x.requestRecord())
	x.partTimer = time.AfterFunc(x.tap.config.PartAge, func() {
		if x.lock() {
			defer x.mu.Unlock()
			x.nextPart()
		}
	})
}

// lock takes the mutex if the exchange is still being recorded.
func (x *Exchange) lock() bool {
	if x == nil {
		return false
	}
	if x.mu.Lock(); x.ended {
		x.mu.Unlock()
		return false
	}
	return true
}

// Now returns the time since the start.
func (x *Exchange) Now() time.Duration {
	if x == nil {
		return 0
	}
	return time.Since(x.start)
}

// WroteRequest is the [httptrace.ClientTrace] hook that notes when the request had been sent.
func (x *Exchange) WroteRequest(info httptrace.WroteRequestInfo) {
	if now := x.Now(); info.Err == nil && x.lock() {
		defer x.mu.Unlock()
		// The hook also runs when the server has declined the body.
		if x.bodies[Request].seen >= x.requestLength {
			x.sent = tape.At(now)
		}
	}
}

// Waited notes that the client has been handed bytes since an earlier [Exchange.Now].
func (x *Exchange) Waited(since time.Duration) {
	// Handing over takes microseconds even when the client is keeping up.
	const noWait = time.Millisecond
	if wait := x.Now() - since; wait > noWait && x.lock() {
		defer x.mu.Unlock()
		x.blocked += wait
	}
}

// Response records the head of the response.
func (x *Exchange) Response(r *http.Response) {
	now := x.Now()
	if !x.lock() {
		return
	}
	defer x.mu.Unlock()
	x.response = tape.Response{Offset: tape.At(now), Status: r.StatusCode, Headers: x.tap.headers(r.Header, r.TransferEncoding)}
	if x.filter != nil {
		x.filter.response(&x.response)
	}
	x.noteResponse()
}

// End records how the exchange ended. Only the first call counts.
func (x *Exchange) End(outcome tape.Outcome, cause error, trailers http.Header) {
	now := x.Now()
	if !x.lock() {
		return
	}
	defer x.mu.Unlock()
	end := tape.End{Offset: tape.At(now), Outcome: outcome, Trailers: x.tap.headers(trailers, nil)}
	if cause != nil {
		end.Error = redact.Text(cause.Error())
	}
	if x.filter != nil {
		x.drainFilter(&end)
	}
	x.noteEnd(end)
	x.ended = true
	x.partTimer.Stop()
	x.tap.ended(x, outcome)
}

// nextPart ends this part and repeats the heads in a new one.
func (x *Exchange) nextPart() {
	if x.segment == nil {
		return
	}
	x.noteEnd(tape.End{Offset: tape.At(x.Now()), Outcome: tape.Continued})
	part := int32(1)
	if x.head.Part != nil {
		part += *x.head.Part
	}
	x.head.Part, x.partSize = &part, 0
	x.segment = x.tap.spool.Continue(x.segment, x.requestRecord())
	if x.response.Status != 0 {
		x.noteResponse()
	}
	x.partTimer.Reset(x.tap.config.PartAge)
}

func (x *Exchange) requestRecord() journal.Record {
	h := &x.head
	return x.nextRecord(journal.Request, 0, journal.Details{
		StartUnixNS: x.start.UnixNano(), Protocol: h.Protocol, Method: h.Method, Target: h.Target, URL: h.URL,
		Headers: journalHeaders(h.Headers), Labels: h.Labels, Source: h.Source, Host: h.Host, Recorder: h.Recorder,
		Fidelity: string(h.Fidelity), Scrubbed: h.Scrubbed, SampleRate: h.SampleRate, Part: h.Part,
	})
}

func (x *Exchange) noteResponse() {
	r := &x.response
	x.note(x.nextRecord(journal.Response, r.Offset.Duration, journal.Details{Status: r.Status, Headers: journalHeaders(r.Headers)}))
}

func (x *Exchange) noteEnd(end tape.End) {
	for i := range x.bodies {
		x.settleLoss(&x.bodies[i])
	}
	details := journal.Details{Outcome: string(end.Outcome), Error: end.Error, Headers: journalHeaders(end.Trailers)}
	if x.sent.Known {
		details.SentNS = new(int64(x.sent.Duration))
	}
	if x.response.Status != 0 {
		details.BlockedNS = new(int64(x.blocked))
	}
	x.note(x.nextRecord(journal.End, end.Offset.Duration, details))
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

func (x *Exchange) nextRecord(kind journal.Kind, offset time.Duration, details journal.Details) journal.Record {
	x.seq++
	return journal.Record{Kind: kind, Exchange: x.id, Seq: x.seq - 1, Offset: offset, Data: encode(details)}
}

func encode(details journal.Details) []byte {
	data, _ := json.Marshal(details) // strings and finite numbers cannot fail
	return data
}

func (x *Exchange) note(r journal.Record) {
	if x.segment != nil {
		x.segment.Note(r)
	}
}
