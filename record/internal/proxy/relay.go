package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// leastBuffered is what sockets and HTTP/2 windows hold without the client
// reading. Until more has been written, a slow write is not the client's doing.
const leastBuffered = 32 << 10

// A relay carries one exchange.
type relay struct {
	proxy    *Proxy
	w        http.ResponseWriter
	client   *http.ResponseController
	request  *http.Request
	start    time.Time
	exchange *tap.Exchange
	body     *requestBody

	// informing guards w against the goroutine that passes on 1xx responses.
	informing sync.Mutex
	answered  bool
}

func (r *relay) run(out *http.Request) {
	ctx, cancel := context.WithCancel(r.request.Context())
	defer cancel()
	out = out.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: r.exchange.WroteRequest, Got1xxResponse: r.inform}))
	if r.request.ContentLength != 0 {
		_ = r.client.EnableFullDuplex() // HTTP/2 always is
		r.body = &requestBody{request: r.request, exchange: r.exchange}
		out.Body = r.body
	}
	response, err := r.proxy.upstream.roundTrip(out)
	if err == nil {
		r.exchange.Response(response)
	}
	r.informing.Lock()
	r.answered = true
	r.informing.Unlock()
	if err != nil {
		r.failBeforeHead(err)
		return
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusSwitchingProtocols {
		r.tunnel(response)
	} else if r.writeHead(response) {
		r.copyBody(response)
	}
}

func (r *relay) inform(status int, header textproto.MIMEHeader) error {
	r.informing.Lock()
	defer r.informing.Unlock()
	// net/http sends 100 Continue itself, when the upstream's has let us read the body.
	if !r.answered && status != http.StatusContinue {
		copyEndToEnd(r.w.Header(), http.Header(header))
		r.w.WriteHeader(status)
		clear(r.w.Header())
	}
	return nil
}

// writeHead reports whether the client is still there.
func (r *relay) writeHead(response *http.Response) bool {
	header := r.w.Header()
	for _, name := range [...]string{"Content-Type", "Content-Length", "Date"} {
		header[name] = nil // or net/http supplies its own
	}
	copyEndToEnd(header, response.Header)
	for name := range response.Trailer {
		header.Add("Trailer", name)
	}
	r.closeIfUnfit()
	r.w.WriteHeader(response.StatusCode)
	// A gRPC error must stay a single frame, so a head without a body waits for the end.
	if response.ContentLength == 0 {
		return true
	}
	if err := r.client.Flush(); err != nil {
		r.clientFailed(err)
		return false
	}
	return true
}

// closeIfUnfit tells an HTTP/1 client not to use its connection again, if we
// are stopping or the rest of its request may never be read.
func (r *relay) closeIfUnfit() {
	if r.request.ProtoMajor == 1 && (r.proxy.draining.Load() || r.body != nil && !r.body.finished.Load()) {
		r.w.Header().Set("Connection", "close")
	}
}

// copyBody is the hot path: a chunk is read, stamped, buffered for the journal
// and written, all on this goroutine.
func (r *relay) copyBody(response *http.Response) {
	buffer := r.proxy.buffer()
	defer r.proxy.buffers.Put(buffer)
	conn, chunk := r.chunkedConn(response), buffer.chunk()
	for size := 0; ; {
		n, err := response.Body.Read(chunk)
		if n > 0 {
			since := r.exchange.Chunk(tap.Response, chunk[:n])
			writeErr := r.send(conn, buffer, n, errors.Is(err, io.EOF))
			if size += n; size > leastBuffered {
				r.exchange.Waited(since)
			}
			if writeErr != nil {
				r.clientFailed(writeErr)
				return
			}
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.failInBody(err)
			return
		}
	}
	for name, values := range response.Trailer {
		r.w.Header()[http.TrailerPrefix+name] = values
	}
	r.exchange.End(tape.Complete, nil, response.Trailer)
}

// A requestBody records the client's body as the upstream takes it.
type requestBody struct {
	request          *http.Request
	exchange         *tap.Exchange
	finished, broken atomic.Bool
	closed           atomic.Bool

	// Whichever comes first, a read or withhold, settles whether the upstream gets the body.
	settle   sync.Once
	withheld bool
}

// withhold keeps the body from the upstream, and reports false if it has begun to read.
func (b *requestBody) withhold() bool {
	b.settle.Do(func() { b.withheld = true })
	return b.withheld
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.settle.Do(func() {}); b.withheld {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.request.Body.Read(p)
	b.exchange.Chunk(tap.Request, p[:n])
	if errors.Is(err, io.EOF) {
		b.finished.Store(true)
	} else if err != nil && !b.closed.Load() {
		b.broken.Store(true)
	}
	return n, err
}

// Close wakes a read that waits on HTTP/2. On HTTP/1 it would itself wait for the client.
func (b *requestBody) Close() error {
	if b.closed.Store(true); b.request.ProtoMajor == 1 || b.withhold() {
		return nil
	}
	return b.request.Body.Close()
}
