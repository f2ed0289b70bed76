package record

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"time"

	"github.com/tokentape/tokentape/record/internal/proxy"
)

// ProxyOptions adjust a [Proxy].
type ProxyOptions struct {
	// TLS, if set, makes the proxy serve HTTPS.
	TLS *tls.Config
	// UpstreamTLS is for an https upstream. Nil trusts the system's roots.
	UpstreamTLS *tls.Config
	// UpstreamIdle is the longest that an idle connection is kept for reuse.
	// 0 suits common servers; a negative value means no reuse.
	UpstreamIdle time.Duration
	// Hooks may be nil. They are behind a pointer so that ProxyOptions stays comparable.
	Hooks *ProxyHooks
}

// ProxyHooks set one proxy apart from the others that share its recorder.
type ProxyHooks struct {
	// Labels are put on this proxy's exchanges, where [Options] gives none of the same name.
	Labels map[string]string
	// Middleware, if set, wraps the proxy's handler. It may answer a request itself,
	// which is then not recorded, or change it. The upstream is asked for the new
	// RequestURI, while the tape's target stays the path that the client asked for.
	Middleware func(proxy http.Handler) http.Handler
}

// A Proxy is a transparent reverse proxy that records. It carries HTTP/1.1,
// HTTP/2 with and without TLS, gRPC and WebSockets, and sends each request once.
type Proxy struct{ proxy *proxy.Proxy }

// NewProxy returns a proxy to an http or https URL. The URL's path is put
// before each client's, and a "/v1" that both have is not repeated.
func NewProxy(recorder *Recorder, upstreamURL string, options ProxyOptions) (*Proxy, error) {
	base, err := proxy.ParseURL(upstreamURL)
	if err != nil {
		return nil, fmt.Errorf("the upstream %w", err)
	}
	hooks := cmp.Or(options.Hooks, &ProxyHooks{})
	return &Proxy{proxy.New(proxy.Config{
		Upstream:     base,
		UpstreamTLS:  options.UpstreamTLS,
		UpstreamIdle: options.UpstreamIdle,
		TLS:          options.TLS,
		Labels:       maps.Clone(hooks.Labels),
		Middleware:   hooks.Middleware,
		Tap:          recorder.tap,
		Logger:       recorder.logger,
	})}, nil
}

// Serve accepts connections until [Proxy.Shutdown] closes the listener, and then returns nil.
func (p *Proxy) Serve(listener net.Listener) error { return p.proxy.Serve(listener) }

// Shutdown stops accepting and waits for the open exchanges. If ctx ends first
// it cuts them and returns ctx's error. Close the recorder afterwards.
func (p *Proxy) Shutdown(ctx context.Context) error { return p.proxy.Shutdown(ctx) }
