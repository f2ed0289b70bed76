package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// An upstream sends requests to one server, each exactly once. It is safe for concurrent use.
//
// It keeps its own connections because http.Transport repeats some requests,
// and reuses connections that the server is about to close.
type upstream struct {
	address      string
	secure       bool
	http1, http2 *pool
	// refusedH2C is when the server last did not answer a greeting in HTTP/2, or nil.
	refusedH2C atomic.Pointer[time.Time]
}

const (
	// plainIdle is half of what gunicorn waits, the least patient of common servers.
	plainIdle = time.Second
	// secureIdle is longer since a handshake is dear. uvicorn and Node wait 5 s.
	secureIdle = 4 * time.Second
	// refusalLasts spares an HTTP/1.1 server a bad request in its log for every good one.
	refusalLasts = time.Minute
)

// newUpstream returns the server at an http or https URL. Connections are dropped
// after idling for idle, or for a time that suits common servers if that is 0.
func newUpstream(base *url.URL, config *tls.Config, idle time.Duration) *upstream {
	u := &upstream{secure: base.Scheme == "https"}
	var http1, http2 http.Protocols
	http1.SetHTTP1(true)
	if u.secure {
		u.address = net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), "443"))
		idle = cmp.Or(idle, secureIdle)
		http2.SetHTTP1(true) // the handshake settles which
		http2.SetHTTP2(true)
	} else {
		u.address = net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), "80"))
		idle = cmp.Or(idle, plainIdle)
		http2.SetUnencryptedHTTP2(true)
	}
	u.http1 = &pool{transport: u.transport(http1, config), scheme: base.Scheme, address: u.address, idle: idle}
	u.http2 = &pool{transport: u.transport(http2, config), scheme: base.Scheme, address: u.address, idle: idle}
	return u
}

func (u *upstream) transport(protocols http.Protocols, config *tls.Config) *http.Transport {
	t := &http.Transport{
		Protocols:              &protocols,
		DialContext:            dialSocket,
		TLSClientConfig:        config.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if u.secure {
		t.Proxy = http.ProxyFromEnvironment
	}
	return t
}

// roundTrip sends r in the version of HTTP that it arrived in, if the server
// speaks that. The response's body must be closed.
func (u *upstream) roundTrip(r *http.Request) (*http.Response, error) {
	pool, conn, err := u.connect(r)
	var response *http.Response
	if err == nil {
		response, err = pool.roundTrip(conn, r)
	}
	if err != nil && r.Context().Err() == nil {
		u.refusedH2C.Store(nil) // another server may be taking this one's place
	}
	return response, err
}

func (u *upstream) connect(r *http.Request) (*pool, *pooledConn, error) {
	pool := u.http1
	switch {
	case r.ProtoMajor != 2:
	case u.secure || isGRPC(r):
		pool = u.http2
	default:
		// Only a connection that is still open shows that the server is the one that spoke HTTP/2.
		if conn := u.http2.reserve(); conn != nil {
			return u.http2, conn, nil
		}
		if u.acceptsH2C(r.Context()) {
			pool = u.http2
		}
	}
	conn, err := pool.connect(r.Context())
	return pool, conn, err
}

// isGRPC reports whether r is a gRPC call.
func isGRPC(r *http.Request) bool {
	contentType := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && strings.HasPrefix(contentType, "application/grpc") && !strings.HasPrefix(contentType, "application/grpc-web")
}

// acceptsH2C greets the server on a connection of its own, since a request
// that failed in the wrong protocol could not be sent again.
func (u *upstream) acceptsH2C(ctx context.Context) bool {
	const (
		settings = "\x04\x00\x00\x00\x00\x00" // the end of a SETTINGS frame's header
		greeting = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00" + settings
	)
	if refused := u.refusedH2C.Load(); refused != nil && time.Since(*refused) < refusalLasts {
		return false
	}
	conn, err := dialFast(ctx, "tcp", u.address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, greeting)
	reply, _ := io.ReadAll(io.LimitReader(conn, 9))
	speaks := bytes.HasSuffix(reply, []byte(settings))
	if !speaks {
		u.refusedH2C.Store(new(time.Now()))
	}
	return speaks
}

// close drops the connections that are kept for reuse.
func (u *upstream) close() {
	u.http1.close()
	u.http2.close()
}
