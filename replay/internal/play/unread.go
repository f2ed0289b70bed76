package play

import (
	"net"
	"net/http"
	"net/netip"
	"time"
)

// A pause keeps two chunks apart only if the client runs during it. Where the
// system can tell, a chunk also waits until the one before has been read.
const (
	readPatience = 500 * time.Millisecond
	readPoll     = 200 * time.Microsecond
)

// backlogOf returns nil unless r came over HTTP/1 from this machine.
func backlogOf(r *http.Request) *backlog {
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if !isTCP || err != nil || r.ProtoMajor != 1 || !client.Addr().IsLoopback() {
		return nil
	}
	return newBacklog(client, server.AddrPort())
}

// awaitRead waits for the client to read what was sent. One that does not is not waited for again.
func (s *session) awaitRead() {
	for start := time.Now(); s.backlog != nil && s.backlog.unread(); {
		if Sleep(s.ctx, readPoll) != nil || time.Since(start) > readPatience {
			s.backlog = nil
		}
	}
}
