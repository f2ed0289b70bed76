package tap

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

var errBodyClosed = errors.New("the client closed the response before its end")

// RoundTrip sends a client's request through base, and records it.
func (t *Tap) RoundTrip(base http.RoundTripper, request *http.Request) (*http.Response, error) {
	if request.URL == nil {
		return base.RoundTrip(request) // for base to refuse
	}
	x := t.Begin(request, request.URL.RequestURI(), request.URL.String(), nil)
	if x == nil {
		return base.RoundTrip(request)
	}
	ctx := request.Context()
	response, err := base.RoundTrip(x.watched(request))
	if err != nil {
		x.fail(ctx, err)
		return response, err
	}
	x.Response(response)
	response.Request = request
	if response.Body == nil || response.Body == http.NoBody {
		x.End(tape.Complete, nil, nil)
		return response, nil
	}
	body := &responseBody{ReadCloser: response.Body, ctx: ctx, response: response, exchange: x, handedOver: x.Now()}
	if conn, upgraded := response.Body.(io.Writer); upgraded && response.StatusCode == http.StatusSwitchingProtocols {
		// The connection outlives the context of the request that opened it.
		body.ctx = context.WithoutCancel(ctx)
		body.forget = func() bool { return false }
		response.Body = &upgradedBody{body, conn}
	} else {
		body.forget = context.AfterFunc(ctx, func() { x.fail(ctx, ctx.Err()) })
		response.Body = body
	}
	return response, nil
}

func (x *Exchange) fail(ctx context.Context, err error) {
	if ctx.Err() != nil {
		x.End(tape.ClientClosed, err, nil)
	} else {
		x.End(tape.UpstreamError, err, nil)
	}
}

// watched returns a copy of request whose sending is recorded.
func (x *Exchange) watched(request *http.Request) *http.Request {
	watched := request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{WroteRequest: x.WroteRequest}))
	if request.Body == nil || request.Body == http.NoBody {
		return watched
	}
	recorded := new(progress)
	watched.Body = &requestBody{ReadCloser: request.Body, exchange: x, recorded: recorded}
	if request.GetBody != nil {
		watched.GetBody = func() (io.ReadCloser, error) {
			again, err := request.GetBody()
			if err != nil {
				return nil, err
			}
			return &requestBody{ReadCloser: again, exchange: x, recorded: recorded}, nil
		}
	}
	return watched
}

// progress is shared between attempts to send one body, so that it is recorded once.
type progress struct {
	sync.Mutex
	bytes int64
}

type requestBody struct {
	io.ReadCloser
	exchange *Exchange
	recorded *progress
	read     int64
}

func (b *requestBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	b.recorded.Lock()
	defer b.recorded.Unlock()
	if fresh := int(b.read - b.recorded.bytes); fresh > 0 {
		b.exchange.Chunk(Request, p[n-fresh:n])
		b.recorded.bytes = b.read
	}
	return n, err
}

type responseBody struct {
	io.ReadCloser
	ctx      context.Context
	forget   func() bool
	response *http.Response
	exchange *Exchange

	handedOver time.Duration
}

func (b *responseBody) Read(p []byte) (int, error) {
	b.exchange.Waited(b.handedOver)
	n, err := b.ReadCloser.Read(p)
	b.handedOver = b.exchange.Chunk(Response, p[:n])
	switch {
	case errors.Is(err, io.EOF):
		b.exchange.End(tape.Complete, nil, b.response.Trailer)
	case err != nil:
		b.exchange.fail(b.ctx, err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	b.forget()
	if b.exchange.responseSize() == b.response.ContentLength { // decoders stop short of the EOF
		b.exchange.End(tape.Complete, nil, nil)
	} else {
		b.exchange.End(tape.ClientClosed, errBodyClosed, nil)
	}
	return b.ReadCloser.Close()
}

func (x *Exchange) responseSize() int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.seen[Response]
}

type upgradedBody struct {
	*responseBody
	conn io.Writer
}

func (b *upgradedBody) Write(p []byte) (int, error) {
	n, err := b.conn.Write(p)
	b.exchange.Chunk(Request, p[:n])
	return n, err
}
