package play

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

// FreePort is the address of any free port on loopback.
const FreePort = "127.0.0.1:0"

// A Server is serving in the background.
type Server struct {
	// URL is where it listens, as in "http://127.0.0.1:8788".
	URL    string
	server *http.Server
}

// Listen serves handler at address until Close, over HTTP/1.1 and, for gRPC,
// unencrypted HTTP/2. A bare port means loopback.
func Listen(address string, handler http.Handler) (*Server, error) {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{
		Handler:           handler,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }()
	return &Server{"http://" + listener.Addr().String(), server}, nil
}

// Close stops listening and cuts every connection.
func (s *Server) Close() error { return s.server.Close() }
