//go:build !linux || race

package socket

import "net"

// The race detector learns the order of events from the standard calls.
func wrap(c net.Conn) net.Conn { return c }
