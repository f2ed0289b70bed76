//go:build !linux

package proxy

import "net"

func fast(conn net.Conn) net.Conn { return conn }
