package proxy

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

func TestAFastConnectionBehavesAsAnyOther(t *testing.T) {
	nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		defer listener.Close()
		client, err = dialFast(t.Context(), "tcp", listener.Addr().String())
		if err != nil {
			return nil, nil, nil, err
		}
		server, err = fastListener{listener}.Accept()
		stop = func() {
			_ = client.Close()
			_ = server.Close()
		}
		return client, server, stop, err
	})
}
