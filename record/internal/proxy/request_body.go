package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/record/internal/tap"
)

// continuePatience is how long an upstream has to answer "Expect: 100-continue". Clients wait as long.
const continuePatience = time.Second

// A requestBody records the client's body as the upstream takes it.
type requestBody struct {
	request  *http.Request
	exchange *tap.Exchange
	// trailer is that of the request to the upstream, or nil if it is the client's own map.
	trailer http.Header

	finishedAt     atomic.Pointer[time.Time]
	broken, closed atomic.Bool

	// At the first read net/http sends 100 Continue to a client that expects it. So
	// that read waits for allowed, which is closed when the upstream has spoken.
	allowed chan struct{}
	allow   sync.Once

	// Whichever comes first, a read or withhold, settles whether the upstream gets the body.
	settle   sync.Once
	withheld bool
}

func newRequestBody(request, out *http.Request, exchange *tap.Exchange) *requestBody {
	b := &requestBody{request: request, exchange: exchange, allowed: make(chan struct{})}
	if request.Proto != "HTTP/1.1" || !hasToken(request.Header["Expect"], "100-continue") {
		b.allowReading()
	}
	// Trailers that were not announced have no map until they come.
	if request.ProtoMajor == 1 && request.ContentLength < 0 && request.Trailer == nil {
		b.trailer = http.Header{}
		out.Trailer = b.trailer
	}
	return b
}

// allowReading may be called for a request that has no body.
func (b *requestBody) allowReading() {
	if b != nil {
		b.allow.Do(func() { close(b.allowed) })
	}
}

func (b *requestBody) waitUntilAllowed() {
	select {
	case <-b.allowed:
	default:
		timer := time.AfterFunc(continuePatience, b.allowReading)
		defer timer.Stop()
		<-b.allowed
	}
}

// isUnfinished reports whether there is a body, and it has not been read to its end.
func (b *requestBody) isUnfinished() bool { return b != nil && b.finishedAt.Load() == nil }

// withhold keeps the body from the upstream, and reports false if it has begun to read.
func (b *requestBody) withhold() bool {
	b.settle.Do(func() { b.withheld = true })
	return b.withheld
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.waitUntilAllowed()
	b.settle.Do(func() {})
	if b.withheld {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.readAndRecord(p)
}

func (b *requestBody) readAndRecord(p []byte) (int, error) {
	n, err := b.request.Body.Read(p)
	b.exchange.Chunk(tap.Request, p[:n])
	switch {
	case errors.Is(err, io.EOF):
		if b.trailer != nil {
			maps.Copy(b.trailer, b.request.Trailer)
		}
		b.finishedAt.Store(new(time.Now()))
	case err != nil && !b.closed.Load():
		b.broken.Store(true)
	}
	return n, err
}

// recordWithheld reads a body that the upstream will not get.
func (b *requestBody) recordWithheld(buffer []byte) {
	for err := error(nil); err == nil; {
		_, err = b.readAndRecord(buffer)
	}
}

// Close wakes a read that waits on HTTP/2. On HTTP/1 it would itself wait for the client.
func (b *requestBody) Close() error {
	b.closed.Store(true)
	if b.request.ProtoMajor == 1 || b.withhold() {
		return nil
	}
	return b.request.Body.Close()
}

// finish is called when the response is over, though the client may still be sending.
func (b *requestBody) finish(conn *clientConn) {
	b.withhold()
	b.allowReading()
	if b.request.ProtoMajor == 1 && b.isUnfinished() {
		conn.linger.Store(true)
	}
}
