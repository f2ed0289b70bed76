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
	// readSlack is how late a chunk may be made for a boundary that is not firm.
	readSlack = 5 * time.Millisecond
	readPoll  = 200 * time.Microsecond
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
func (s *session) awaitRead(b boundary) {
	if s.backlog == nil || b.pause == 0 {
		return
	}
	start := time.Now()
	mayWait := func() bool { return b.firm || time.Since(s.clock.due) < readSlack }
	for mayWait() && s.backlog.unread() {
		if s.clock.sleep(s.ctx, readPoll) != nil || time.Since(start) > readPatience {
			s.backlog = nil
			return
		}
	}
}
