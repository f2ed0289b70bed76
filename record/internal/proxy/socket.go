package proxy

import (
	"context"
	"net"
	"time"
)

const connectTimeout = 30 * time.Second

// A fastListener accepts connections whose reads and writes are cheaper than usual.
type fastListener struct{ net.Listener }

func (l fastListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &clientConn{Conn: fast(conn)}, nil
}

func dialFast(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialContext(ctx, network, address)
	return fast(conn), err
}
