package tap

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

// ErrStopped is why an exchange is interrupted at shutdown.
var ErrStopped = errors.New("the recorder was stopped")

// A Direction names one of an exchange's two bodies.
type Direction int

// The directions.
const (
	Request Direction = iota
	Response
)

// An Exchange is being recorded. It is safe for concurrent use. Its methods do
// nothing when it is nil or has ended, and never wait for the disk or the filter.
type Exchange struct {
	tap   *Tap
	start time.Time
	// requestLength is what the head announced, or -1.
	requestLength int64

	mu    sync.Mutex
	ended bool
	// seen counts the bytes of each body.
	seen [2]int64
	// latest is the time of the last event.
	latest    time.Duration
	waits     waits
	masker    masker
	partTimer *time.Timer
}

func (x *Exchange) begin(head *tape.Request) {
	x.emit(event{kind: requestEvent, request: head})
	x.partTimer = time.AfterFunc(x.tap.config.PartAge, func() {
		if x.lock() {
			defer x.mu.Unlock()
			x.emit(event{kind: nextPartEvent, at: x.Now()})
			x.partTimer.Reset(x.tap.config.PartAge)
		}
	})
}

// lock takes the mutex if the exchange is still being recorded.
func (x *Exchange) lock() bool {
	if x == nil {
		return false
	}
	x.mu.Lock()
	if x.ended {
		x.mu.Unlock()
		return false
	}
	return true
}

func (x *Exchange) emit(e event) {
	x.latest = max(x.latest, e.at)
	e.waits = x.waits
	x.masker.take(e)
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
	if info.Err == nil {
		x.SentAt(x.Now())
	}
}

// SentAt notes when the request had been sent.
func (x *Exchange) SentAt(at time.Duration) {
	if !x.lock() {
		return
	}
	defer x.mu.Unlock()
	// The hook also runs when the server has declined the body.
	if x.seen[Request] >= x.requestLength {
		x.waits.sent = tape.At(at)
	}
}

// Waited adds to the time that a slow client has blocked the exchange. Since is [Exchange.Now] from before the write to it.
func (x *Exchange) Waited(since time.Duration) {
	// Handing over takes microseconds even when the client is keeping up.
	const noWait = time.Millisecond
	if wait := x.Now() - since; wait > noWait && x.lock() {
		defer x.mu.Unlock()
		x.waits.blocked += wait
	}
}

// Response records the head of the response.
func (x *Exchange) Response(r *http.Response) { x.ResponseAt(x.Now(), r) }

// ResponseAt is [Exchange.Response] for a head that came at an earlier [Exchange.Now].
func (x *Exchange) ResponseAt(at time.Duration, r *http.Response) {
	if !x.lock() {
		return
	}
	defer x.mu.Unlock()
	head := &tape.Response{Offset: tape.At(at), Status: r.StatusCode, Headers: x.tap.headers(r.Header, r.TransferEncoding)}
	x.emit(event{kind: responseEvent, at: at, response: head})
}

// Chunk records what a read returned. It does not keep or change data. It
// returns the chunk's time, for [Exchange.Waited].
func (x *Exchange) Chunk(d Direction, data []byte) time.Duration {
	now := x.Now()
	x.ChunkAt(now, d, data)
	return now
}

// ChunkAt is [Exchange.Chunk] for a read that returned at an earlier [Exchange.Now].
func (x *Exchange) ChunkAt(at time.Duration, d Direction, data []byte) {
	if len(data) == 0 || !x.lock() {
		return
	}
	defer x.mu.Unlock()
	limit := x.tap.config.MaxBody
	within := len(data)
	if limit > 0 {
		within = int(max(0, min(int64(within), limit-x.seen[d])))
	}
	x.seen[d] += int64(len(data))
	if within > 0 {
		x.emit(event{kind: chunkEvent, at: at, direction: d, data: data[:within]})
	}
	if within < len(data) {
		cause := fmt.Sprintf("it passed the limit of %d bytes", limit)
		x.emit(event{kind: lossEvent, at: at, direction: d, lost: len(data) - within, cause: cause})
	}
}

// End records how the exchange ended. Only the first call counts.
func (x *Exchange) End(outcome tape.Outcome, cause error, trailers http.Header) {
	x.EndAt(x.Now(), outcome, cause, trailers)
}

// EndAt is [Exchange.End] for an end that came at an earlier [Exchange.Now].
func (x *Exchange) EndAt(at time.Duration, outcome tape.Outcome, cause error, trailers http.Header) {
	if !x.lock() {
		return
	}
	defer x.mu.Unlock()
	at = max(at, x.latest)
	end := &tape.End{Offset: tape.At(at), Outcome: outcome, Trailers: x.tap.headers(trailers, nil)}
	if cause != nil {
		end.Error = redact.Text(cause.Error())
	}
	x.emit(event{kind: endEvent, at: at, end: end})
	x.ended = true
	x.partTimer.Stop()
	x.tap.ended(x, outcome)
}
