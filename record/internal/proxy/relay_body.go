package proxy

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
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

// leastBuffered is what sockets and HTTP/2 windows hold without the client
// reading. Until more has been written, a slow write is not the client's doing.
const leastBuffered = 32 << 10

// copyBody is the hot path: a chunk is read, stamped, buffered for the journal
// and written, all on this goroutine.
func (r *relay) copyBody(response *http.Response) {
	buffer := r.proxy.buffer()
	defer r.proxy.buffers.Put(buffer)
	conn := r.chunkedConn(response)
	for size := 0; ; {
		n, err := response.Body.Read(buffer.chunk())
		last := errors.Is(err, io.EOF)
		size += n
		if writeErr := r.passChunk(conn, buffer, n, last, size); writeErr != nil {
			r.clientFailed(writeErr)
			return
		}
		if last {
			r.passEnd(response)
			return
		}
		if err != nil {
			r.failInBody(err)
			return
		}
	}
}

// passChunk records the first n bytes of the buffer's chunk, which bring the body to size, and gives them to the client.
func (r *relay) passChunk(chunked net.Conn, b *buffer, n int, last bool, size int) error {
	if n == 0 {
		return nil
	}
	if r.halfClose.isInDoubt() {
		at := r.exchange.Now()
		if err := cmp.Or(r.send(chunked, b, n, last), r.confirmClient()); err != nil {
			return err
		}
		r.exchange.ChunkAt(at, tap.Response, b.chunk()[:n])
		return nil
	}
	since := r.exchange.Chunk(tap.Response, b.chunk()[:n])
	err := r.send(chunked, b, n, last)
	if size > leastBuffered {
		r.exchange.Waited(since)
	}
	return err
}

func (r *relay) passEnd(response *http.Response) {
	for name, values := range response.Trailer {
		r.w.Header()[http.TrailerPrefix+name] = values
	}
	if r.endsByClosing(response) {
		r.conn.resetOnClose(false)
	}
	if r.halfClose.presence.Load() == passedOn {
		r.clientFailed(errClientLeft) // which may be why the upstream stopped
		return
	}
	r.exchange.End(tape.Complete, nil, response.Trailer)
}

// chunkedConn returns the client's connection if net/http has begun a chunked body on it, or else nil.
func (r *relay) chunkedConn(response *http.Response) (conn net.Conn) {
	if r.request.Proto == "HTTP/1.1" && response.ContentLength < 0 && r.w.Header().Get("Content-Length") == "" {
		conn, _ = connsOf(r.request.Context())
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
