package proxy

import (
	"context"
	"net"
	"net/http"
)

const (
	// largestChunk is the most that one read takes.
	largestChunk = 16 << 10
	crlf         = "\r\n"
	sizeLine     = len("4000" + crlf)
)

// A buffer holds one chunk, with room to frame it in place. Every open stream has one.
type buffer [sizeLine + largestChunk + len(crlf)]byte

func (b *buffer) chunk() []byte { return b[sizeLine:][:largestChunk] }

// framed returns the first n bytes of the chunk, n > 0, in HTTP/1.1's chunked coding.
func (b *buffer) framed(n int) []byte {
	start := sizeLine - len(crlf)
	copy(b[start:], crlf)
	for size := n; size > 0; size /= 16 {
		start--
		b[start] = "0123456789abcdef"[size%16]
	}
	return b[start : sizeLine+n+copy(b[sizeLine+n:], crlf)]
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// A sender gives the client a body whose head has been flushed.
type sender struct {
	w http.ResponseWriter
	// chunked is the connection, if net/http has begun a chunked body on it. Chunks go
	// there directly, which spares two copies; net/http still writes the end and the trailers.
	chunked net.Conn
}

func newSender(w http.ResponseWriter, request *http.Request, response *http.Response) sender {
	s := sender{w: w}
	if request.Proto == "HTTP/1.1" && response.ContentLength < 0 && w.Header().Get("Content-Length") == "" {
		s.chunked, _ = request.Context().Value(connKey{}).(net.Conn)
	}
	return s
}

// send writes the first n bytes of the buffer's chunk. The last wait to go out with the end of the body.
func (s sender) send(b *buffer, n int, last bool) error {
	if s.chunked != nil && !last {
		_, err := s.chunked.Write(b.framed(n))
		return err
	}
	if _, err := s.w.Write(b.chunk()[:n]); err != nil || last {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}
