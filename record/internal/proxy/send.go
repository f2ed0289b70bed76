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
	end := sizeLine + n
	copy(b[end:], crlf)
	return b[start : end+len(crlf)]
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// chunkedConn returns the client's connection if net/http has begun a chunked body on it, or else nil.
func (r *relay) chunkedConn(response *http.Response) (conn net.Conn) {
	if r.request.Proto == "HTTP/1.1" && response.ContentLength < 0 && r.w.Header().Get("Content-Length") == "" {
		conn, _ = r.request.Context().Value(connKey{}).(net.Conn)
	}
	return conn
}

// send gives the client the first n bytes of the buffer's chunk. Writing to a chunked
// connection directly spares two copies. The last bytes always go through net/http,
// which sends them with the end of the body and the trailers.
func (r *relay) send(chunked net.Conn, b *buffer, n int, last bool) error {
	if chunked != nil && !last {
		_, err := chunked.Write(b.framed(n))
		return err
	}
	if _, err := r.w.Write(b.chunk()[:n]); err != nil || last {
		return err
	}
	return r.client.Flush()
}
