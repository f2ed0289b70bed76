// Package upstream sends requests to one server, each exactly once.
//
// It keeps its own connections because http.Transport repeats some requests,
// and reuses connections that the server is about to close.
package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/record/internal/socket"
)

const connectTimeout = 30 * time.Second

// A Server is an upstream. It is safe for concurrent use.
type Server struct {
	address      string
	secure       bool
	http1, http2 *pool
	// speaksH2C is nil until a client has made it worth finding out.
	speaksH2C atomic.Pointer[bool]
}

// New returns the server at an http or https URL. Connections are dropped
// after idling for idle, or for a time that suits common servers if that is 0.
func New(u *url.URL, config *tls.Config, idle time.Duration) *Server {
	s := &Server{secure: u.Scheme == "https"}
	port, defaultIdle := "80", time.Second // gunicorn waits 2 s
	var http1, http2 http.Protocols
	http1.SetHTTP1(true)
	if s.secure {
		port, defaultIdle = "443", 4*time.Second // a handshake is dear; uvicorn and Node wait 5 s
		http2.SetHTTP1(true)
		http2.SetHTTP2(true)
	} else {
		http2.SetUnencryptedHTTP2(true)
	}
	if u.Port() != "" {
		port = u.Port()
	}
	if idle == 0 {
		idle = defaultIdle
	}
	s.address = net.JoinHostPort(u.Hostname(), port)
	s.http1 = newPool(s.transport(http1, config), u.Scheme, s.address, idle)
	s.http2 = newPool(s.transport(http2, config), u.Scheme, s.address, idle)
	return s
}

func (s *Server) transport(protocols http.Protocols, config *tls.Config) *http.Transport {
	t := &http.Transport{
		Protocols:              &protocols,
		DialContext:            socket.Dial(&net.Dialer{Timeout: connectTimeout}),
		TLSClientConfig:        config.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		DisableCompression:     true,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if s.secure {
		t.Proxy = http.ProxyFromEnvironment
	}
	return t
}

// RoundTrip sends r in the version of HTTP that it arrived in, if the server
// speaks that. The response's body must be closed.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.ProtoMajor == 2 && (s.secure || IsGRPC(r) || s.acceptsH2C(r.Context())) {
		return s.http2.roundTrip(r)
	}
	return s.http1.roundTrip(r)
}

// IsGRPC reports whether r is a gRPC call.
func IsGRPC(r *http.Request) bool {
	contentType := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && strings.HasPrefix(contentType, "application/grpc") && !strings.HasPrefix(contentType, "application/grpc-web")
}

// acceptsH2C greets the server on a connection of its own, since a request
// that failed in the wrong protocol could not be sent again.
func (s *Server) acceptsH2C(ctx context.Context) bool {
	const (
		settings = "\x04\x00\x00\x00\x00\x00" // the end of a SETTINGS frame's header
		greeting = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + "\x00\x00\x00" + settings
	)
	if known := s.speaksH2C.Load(); known != nil {
		return *known
	}
	conn, err := s.http1.transport.DialContext(ctx, "tcp", s.address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, greeting)
	reply, _ := io.ReadAll(io.LimitReader(conn, 9))
	speaks := bytes.HasSuffix(reply, []byte(settings))
	s.speaksH2C.Store(&speaks)
	return speaks
}

// Close drops the connections that are kept for reuse.
func (s *Server) Close() {
	s.http1.close()
	s.http2.close()
}
