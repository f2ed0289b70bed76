package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A fastConn makes its system calls without telling Go's scheduler, which is
// safe because a non-blocking socket never sleeps in them. An ordinary call
// wakes the scheduler's monitor thread for every chunk that finds the process idle.
type fastConn struct {
	*net.TCPConn
	reading, writing transfer
}

// A transfer is one direction's call in progress. It is kept here so that a call allocates nothing.
type transfer struct {
	// op is "read" or "write". The system call, trap, is the socket's own, which spares the checks of a file.
	op          string
	trap, flags uintptr
	// whenReady calls attempt each time that the socket is ready, until it returns true.
	whenReady func(attempt func(fd uintptr) bool) error
	attempt   func(fd uintptr) bool

	mu     sync.Mutex
	buffer []byte
	done   int
	errno  syscall.Errno
}

func fast(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	c := &fastConn{
		TCPConn: tcp,
		reading: transfer{op: "read", trap: unix.SYS_RECVFROM, whenReady: raw.Read},
		writing: transfer{op: "write", trap: unix.SYS_SENDTO, flags: unix.MSG_NOSIGNAL, whenReady: raw.Write},
	}
	c.reading.attempt = c.reading.try
	c.writing.attempt = c.writing.try
	return c
}

// try reports false if the socket is not ready. A read is done with any bytes, and a write with all.
func (t *transfer) try(fd uintptr) bool {
	for {
		rest := t.buffer[t.done:]
		n, _, errno := syscall.RawSyscall6(t.trap, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)), t.flags, 0, 0)
		switch errno {
		case syscall.EINTR:
		case syscall.EAGAIN:
			return false
		case 0:
			t.done += int(n)
			if t.trap == unix.SYS_RECVFROM || t.done == len(t.buffer) {
				return true
			}
		default:
			t.errno = errno
			return true
		}
	}
}

func (c *fastConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.run(&c.reading, p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *fastConn) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return c.TCPConn.Write(p)
	}
	return c.run(&c.writing, p)
}

// run fails with the same errors as a net.TCPConn, which net/http tells apart.
func (c *fastConn) run(t *transfer, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buffer = p
	t.done = 0
	t.errno = 0
	err := t.whenReady(t.attempt)
	t.buffer = nil
	if t.errno != 0 {
		err = os.NewSyscallError(t.op, t.errno)
	}
	if err == nil {
		return t.done, nil
	}
	if raw, ok := errors.AsType[*net.OpError](err); ok {
		err = raw.Err
	}
	return t.done, &net.OpError{Op: t.op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}
