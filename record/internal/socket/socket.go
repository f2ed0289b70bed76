// Package socket makes the reads and writes of a TCP connection cheaper.
package socket

import (
	"context"
	"net"
)

// Listener returns a listener whose connections are wrapped.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return wrap(c), err
}

// Dial returns the dialer's DialContext, with its connections wrapped.
func Dial(d *net.Dialer) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := d.DialContext(ctx, network, address)
		return wrap(c), err
	}
}
