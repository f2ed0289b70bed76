//go:build linux && !race

package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// A conn makes its system calls without telling the scheduler, which is safe
// because a non-blocking socket never sleeps in them. Told, the scheduler wakes
// its monitor thread for every chunk that finds the process idle.
type conn struct {
	*net.TCPConn
	raw           syscall.RawConn
	read, written transfer
}

// A transfer is one direction's call in progress. It is kept here so that a call allocates nothing.
type transfer struct {
	sync.Mutex
	trap    uintptr
	attempt func(fd uintptr) (done bool)
	buffer  []byte
	n       int
	errno   syscall.Errno
}

func wrap(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return c
	}
	w := &conn{TCPConn: tcp, raw: raw, read: transfer{trap: syscall.SYS_READ}, written: transfer{trap: syscall.SYS_WRITE}}
	w.read.attempt, w.written.attempt = w.read.try, w.written.try
	return w
}

// try reports false if the socket is not ready. A read is done with any bytes, and a write with all.
func (t *transfer) try(fd uintptr) bool {
	for {
		n, _, errno := syscall.RawSyscall(t.trap, fd, uintptr(unsafe.Pointer(&t.buffer[t.n])), uintptr(len(t.buffer)-t.n))
		switch errno {
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		case 0:
			if t.n += int(n); t.trap == syscall.SYS_READ || t.n == len(t.buffer) {
				return true
			}
		default:
			t.errno = errno
			return true
		}
	}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.run("read", &c.read, c.raw.Read, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) { return c.run("write", &c.written, c.raw.Write, p) }

// run fails with the same errors as a net.TCPConn, which net/http tells apart.
func (c *conn) run(op string, t *transfer, whenReady func(func(uintptr) bool) error, p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	t.Lock()
	defer t.Unlock()
	t.buffer, t.n, t.errno = p, 0, 0
	err := whenReady(t.attempt)
	if t.buffer = nil; t.errno != 0 {
		err = os.NewSyscallError(op, t.errno)
	} else if err == nil {
		return t.n, nil
	} else if raw, ok := errors.AsType[*net.OpError](err); ok {
		err = raw.Err
	}
	return t.n, &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
