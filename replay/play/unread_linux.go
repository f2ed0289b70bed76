package play

import (
	"encoding/binary"
	"net/netip"
	"syscall"
)

// A backlog asks the kernel how much a client on this machine has yet to read.
type backlog struct {
	socket int
	query  []byte
	reply  [512]byte
}

// The layout of sock_diag(7): a netlink header, then inet_diag_req_v2 or inet_diag_msg.
const (
	sockDiagByFamily = 20
	querySize        = syscall.NLMSG_HDRLEN + 56
	receiveQueueAt   = syscall.NLMSG_HDRLEN + 56
)

// newBacklog returns nil if the kernel will not tell.
func newBacklog(client, server netip.AddrPort) *backlog {
	socket, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return nil
	}
	query := make([]byte, querySize)
	binary.NativeEndian.PutUint32(query, querySize)
	binary.NativeEndian.PutUint16(query[4:], sockDiagByFamily)
	binary.NativeEndian.PutUint16(query[6:], syscall.NLM_F_REQUEST)
	request := query[syscall.NLMSG_HDRLEN:]
	request[0] = syscall.AF_INET6
	if client.Addr().Unmap().Is4() {
		request[0] = syscall.AF_INET
	}
	request[1] = syscall.IPPROTO_TCP
	binary.BigEndian.PutUint16(request[8:], client.Port())
	binary.BigEndian.PutUint16(request[10:], server.Port())
	copy(request[12:], client.Addr().Unmap().AsSlice())
	copy(request[28:], server.Addr().Unmap().AsSlice())
	binary.NativeEndian.PutUint64(request[48:], ^uint64(0)) // no cookie
	return &backlog{socket: socket, query: query}
}

// unread reports whether the client is known to have bytes waiting.
func (b *backlog) unread() bool {
	if _, err := syscall.Write(b.socket, b.query); err != nil {
		return false
	}
	n, err := syscall.Read(b.socket, b.reply[:])
	return err == nil && n >= receiveQueueAt+4 && binary.NativeEndian.Uint16(b.reply[4:]) == sockDiagByFamily &&
		binary.NativeEndian.Uint32(b.reply[receiveQueueAt:]) > 0
}

func (b *backlog) close() { _ = syscall.Close(b.socket) }
