package proxy

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/record/internal/tap"
)

// A relay carries one exchange.
type relay struct {
	proxy    *Proxy
	w        http.ResponseWriter
	client   *http.ResponseController
	request  *http.Request
	start    time.Time
	exchange *tap.Exchange
	// body is nil if the request has none.
	body *requestBody
	// ctx ends when the client has left.
	ctx context.Context

	conn      *clientConn
	halfClose halfClose
	// upstreamConn is set before written is closed, which says that the upstream has the whole request.
	upstreamConn *upstreamConn
	written      chan struct{}
	onWritten    sync.Once

	// informing guards w against the goroutine that passes on 1xx responses.
	informing sync.Mutex
	answered  bool
	headSent  atomic.Bool
}

func (r *relay) run(out *http.Request) {
	_, r.conn = connsOf(r.request.Context())
	r.written = make(chan struct{})
	if r.request.ContentLength != 0 {
		_ = r.client.EnableFullDuplex() // HTTP/2 always is
		r.body = newRequestBody(r.request, out, r.exchange)
		out.Body = r.body
		defer r.body.finish(r.conn)
	}
	ctx, cancel := r.upstreamContext()
	defer cancel()
	r.ctx = ctx
	trace := &httptrace.ClientTrace{GotConn: r.gotConn, WroteRequest: r.wroteRequest, Got1xxResponse: r.inform}
	response, err := r.proxy.upstream.roundTrip(out.WithContext(httptrace.WithClientTrace(ctx, trace)))
	at := r.exchange.Now()
	r.informing.Lock()
	r.answered = true
	r.informing.Unlock()
	if err != nil {
		r.failBeforeHead(err)
		return
	}
	defer response.Body.Close()
	defer r.stopWatchingClient() // first, since closing the body frees the connection for another request
	dropAddedCacheControl(response.Header)
	if response.StatusCode == http.StatusSwitchingProtocols {
		r.exchange.ResponseAt(at, response)
		r.tunnel(response)
		return
	}
	if err := r.passHead(at, response); err != nil {
		r.clientFailed(err)
		return
	}
	r.copyBody(response)
}

func (r *relay) gotConn(info httptrace.GotConnInfo) {
	if conn, ok := info.Conn.(*upstreamConn); ok && r.upstreamConn == nil {
		r.upstreamConn = conn
	}
}

func (r *relay) wroteRequest(info httptrace.WroteRequestInfo) {
	if info.Err == nil && !r.upstreamConn.isBroken() {
		r.exchange.WroteRequest(info)
		r.onWritten.Do(func() { close(r.written) })
	}
}

// inform passes on a 1xx response.
func (r *relay) inform(status int, header textproto.MIMEHeader) error {
	r.informing.Lock()
	defer r.informing.Unlock()
	switch {
	case r.answered:
	case !r.request.ProtoAtLeast(1, 1): // RFC 9110 forbids them for HTTP/1.0
	case r.request.ProtoMajor == 2 && status == http.StatusContinue: // net/http has sent its own
	default:
		dropAddedCacheControl(http.Header(header))
		copyEndToEnd(r.w.Header(), http.Header(header))
		r.w.WriteHeader(status)
		clear(r.w.Header())
	}
	if status == http.StatusContinue {
		r.body.allowReading()
	}
	return nil
}

// passHead records the head of the response, and gives it to the client.
func (r *relay) passHead(at time.Duration, response *http.Response) error {
	if !r.halfClose.isInDoubt() {
		r.exchange.ResponseAt(at, response)
		return r.writeHead(response)
	}
	// What comes after a client has left is not recorded.
	if err := cmp.Or(r.writeHead(response), r.confirmClient()); err != nil {
		return err
	}
	r.exchange.ResponseAt(at, response)
	return nil
}

func (r *relay) writeHead(response *http.Response) error {
	header := r.w.Header()
	for _, name := range [...]string{"Content-Type", "Content-Length", "Date"} {
		header[name] = nil // or net/http supplies its own
	}
	copyEndToEnd(header, response.Header)
	for name := range response.Trailer {
		header.Add("Trailer", name)
	}
	r.closeIfUnfit()
	if r.endsByClosing(response) {
		r.conn.resetOnClose(true) // or a cut would look like the end
	}
	r.w.WriteHeader(response.StatusCode)
	r.headSent.Store(true)
	r.body.allowReading()
	// A gRPC error must stay a single frame, so a head without a body waits for the end.
	if response.ContentLength == 0 || r.request.Method == http.MethodHead {
		return nil
	}
	return r.client.Flush()
}

// endsByClosing reports whether only the end of the connection can tell the client that the body is over.
func (r *relay) endsByClosing(response *http.Response) bool {
	return !r.request.ProtoAtLeast(1, 1) && response.ContentLength < 0
}

// closeIfUnfit tells an HTTP/1 client not to use its connection again, if we
// are stopping or the rest of its request may never be read.
func (r *relay) closeIfUnfit() {
	if r.request.ProtoMajor == 1 && (r.proxy.draining.Load() || r.body.isUnfinished()) {
		r.w.Header().Set("Connection", "close")
	}
}
