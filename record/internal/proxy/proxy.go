// Package proxy is a transparent reverse proxy to one upstream, which shows
// all that passes to a tap.
package proxy

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// A Proxy serves HTTP/1.1 and HTTP/2 on the same listeners.
type Proxy struct {
	base     *url.URL
	upstream *upstream
	tap      *tap.Tap
	labels   map[string]string
	logger   *slog.Logger
	server   *http.Server
	secure   bool
	buffers  sync.Pool
	loggedAt atomic.Int64

	// serving ends when open exchanges are to be cut.
	serving  context.Context
	cut      context.CancelFunc
	draining atomic.Bool
	// accepting counts the calls of Serve, and handlers the exchanges in progress.
	accepting, handlers atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	// expected holds, for each connection, the time until which a request is likely to be on its way.
	expected map[net.Conn]time.Time
}

// Config says where a proxy leads.
type Config struct {
	// Upstream comes from [ParseURL]. The next five are those of record.ProxyOptions.
	Upstream     *url.URL
	UpstreamTLS  *tls.Config
	UpstreamIdle time.Duration
	TLS          *tls.Config
	Labels       map[string]string
	Middleware   func(http.Handler) http.Handler

	Tap    *tap.Tap
	Logger *slog.Logger
}

// New returns a proxy that is ready to serve.
func New(config Config) *Proxy {
	p := &Proxy{
		base:     config.Upstream,
		upstream: newUpstream(config.Upstream, config.UpstreamTLS, config.UpstreamIdle),
		tap:      config.Tap,
		labels:   config.Labels,
		logger:   config.Logger,
		secure:   config.TLS != nil,
		expected: map[net.Conn]time.Time{},
	}
	p.serving, p.cut = context.WithCancel(context.Background())
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	var handler http.Handler = http.HandlerFunc(p.serve)
	if config.Middleware != nil {
		handler = keepingTarget(config.Middleware(handler))
	}
	p.server = &http.Server{
		Handler: handler, Protocols: &protocols, TLSConfig: config.TLS.Clone(),
		ConnState: p.trackConnection, ConnContext: withConn,
		// Nothing else is timed: a stream may be as slow as it likes.
		ReadHeaderTimeout:            time.Minute,
		DisableGeneralOptionsHandler: true,
		// A wide window for the connection keeps one stalled stream from stopping the others.
		HTTP2:    &http.HTTP2Config{MaxConcurrentStreams: 1 << 16, MaxReceiveBufferPerConnection: 1 << 30},
		ErrorLog: slog.NewLogLogger(p.logger.Handler(), slog.LevelWarn),
	}
	return p
}

// Serve accepts connections until [Proxy.Shutdown], and then returns nil.
func (p *Proxy) Serve(listener net.Listener) (err error) {
	p.accepting.Add(1)
	defer p.accepting.Add(-1)
	p.mu.Lock()
	p.listeners = append(p.listeners, listener)
	p.mu.Unlock()
	switch {
	case p.draining.Load():
		_ = listener.Close()
	case p.secure:
		err = p.server.ServeTLS(fastListener{listener}, "", "")
	default:
		err = p.server.Serve(fastListener{listener})
	}
	if p.draining.Load() {
		return nil
	}
	return err
}

func (p *Proxy) serve(w http.ResponseWriter, request *http.Request) {
	start := time.Now()
	p.handlers.Add(1)
	defer p.handlers.Add(-1)
	target, ok := ownTarget(request)
	if !ok {
		Refuse(w, http.StatusMisdirectedRequest, "this is not a forward proxy; use its address as the base URL, not as HTTP_PROXY")
		return
	}
	dropAddedCacheControl(request.Header)
	routed := route(p.base, target)
	origin := url.URL{Scheme: p.base.Scheme, User: p.base.User, Host: p.base.Host}
	exchange := p.tap.Begin(request, clientsTarget(request, target), origin.String()+strings.TrimPrefix(routed, "*"), p.labels)
	defer exchange.End(tape.Interrupted, errRelay, nil) // only a panic leaves it open
	r := relay{proxy: p, w: w, client: http.NewResponseController(w), request: request, start: start, exchange: exchange}
	r.run(outgoing(p.base, request, routed))
}

// ownTarget returns the path and query, unless the request is meant for some
// other host, whose key must not reach our upstream.
func ownTarget(r *http.Request) (string, bool) {
	if r.Method == http.MethodConnect {
		return "", false
	}
	if !r.URL.IsAbs() {
		return r.RequestURI, true
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return r.URL.RequestURI(), local != nil && r.URL.Host == local.String()
}

type targetKey struct{}

// keepingTarget notes what a client asked for, before middleware changes it. A replay is asked for the same.
func keepingTarget(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.RequestURI, "/") {
			r = r.WithContext(context.WithValue(r.Context(), targetKey{}, r.RequestURI))
		}
		next.ServeHTTP(w, r)
	})
}

func clientsTarget(r *http.Request, current string) string {
	if original, ok := r.Context().Value(targetKey{}).(string); ok {
		return original
	}
	return current
}

func (p *Proxy) buffer() *buffer {
	if b, ok := p.buffers.Get().(*buffer); ok {
		return b
	}
	return new(buffer)
}
