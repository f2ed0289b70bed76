package socket

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

func TestAWrappedConnectionBehavesAsAnyOther(t *testing.T) {
	nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		defer l.Close()
		if client, err = Dial(new(net.Dialer))(t.Context(), "tcp", l.Addr().String()); err == nil {
			server, err = Listener(l).Accept()
		}
		return client, server, func() { _, _ = client.Close(), server.Close() }, err
	})
}
