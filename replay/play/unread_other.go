//go:build !linux

package play

import "net/netip"

// A backlog would tell how much a client has yet to read. Only Linux does.
type backlog struct{}

func newBacklog(_, _ netip.AddrPort) *backlog { return nil }
func (*backlog) unread() bool                 { return false }
func (*backlog) close()                       {}
