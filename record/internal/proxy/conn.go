package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// An upstreamConn hides the failure of a write. A server may answer and hang up
// while a request is still being sent, and net/http would report the write's
// error and throw the answer away. Reads still tell how the connection ended.
type upstreamConn struct {
	net.Conn
	writing  sync.Mutex
	writeErr atomic.Pointer[error]
	// retired keeps the connection from being used again.
	retired atomic.Bool
}

func (c *upstreamConn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.isBroken() {
		return len(p), nil
	}
	n, err := c.Conn.Write(p)
	if err == nil || errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	c.writeErr.Store(new(err))
	return len(p), nil
}

func (c *upstreamConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	// The system tells of a reset only once. If a write heard of it, the read sees a clean end.
	if errors.Is(err, io.EOF) && c.isBroken() && !errors.Is(*c.writeErr.Load(), syscall.EPIPE) {
		return n, *c.writeErr.Load()
	}
	return n, err
}

// isBroken reports whether bytes have been dropped.
func (c *upstreamConn) isBroken() bool { return c.writeErr.Load() != nil }

// isSpent reports whether the connection cannot carry another request.
func (c *upstreamConn) isSpent() bool { return c.isBroken() || c.retired.Load() }

// CloseWrite waits for a write that is under way.
func (c *upstreamConn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	return closeWrite(c.Conn)
}

// A lingering close ends when the client has been silent for lingerIdle, or after lingerLongest.
const (
	lingerIdle    = 2 * time.Second
	lingerLongest = 30 * time.Second
)

// A clientConn is a client's connection, beneath any TLS.
type clientConn struct {
	net.Conn
	// linger makes Close take what the client is still sending. Closing at once would
	// reset the connection, and a client that reads only after it has written would miss its answer.
	linger atomic.Bool
}

func (c *clientConn) Close() error {
	if !c.linger.Swap(false) {
		return c.Conn.Close()
	}
	go func() {
		defer c.Conn.Close()
		_ = c.CloseWrite()
		for start := time.Now(); time.Since(start) < lingerLongest; {
			_ = c.SetReadDeadline(time.Now().Add(lingerIdle))
			if n, _ := io.CopyN(io.Discard, c.Conn, largestChunk); n == 0 {
				return
			}
		}
	}()
	return nil
}

func (c *clientConn) CloseWrite() error { return closeWrite(c.Conn) }

// resetOnClose chooses whether closing, or the death of this process, resets the connection or ends it cleanly.
func (c *clientConn) resetOnClose(reset bool) {
	seconds := -1
	if reset {
		seconds = 0
	}
	if tcp, ok := c.Conn.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(seconds) // it fails only if the connection is gone
	}
}

// wasReset reports whether the client has refused what we sent. An empty write sends nothing.
func (c *clientConn) wasReset() bool {
	_, err := c.Write(nil)
	return err != nil
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// connsOf returns the connection that net/http writes a request's response to, and the one beneath its TLS.
func connsOf(ctx context.Context) (outer net.Conn, inner *clientConn) {
	outer, _ = ctx.Value(connKey{}).(net.Conn)
	if secure, ok := outer.(*tls.Conn); ok {
		inner, _ = secure.NetConn().(*clientConn)
	} else {
		inner, _ = outer.(*clientConn)
	}
	return outer, inner
}

func closeWrite(conn io.Writer) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
