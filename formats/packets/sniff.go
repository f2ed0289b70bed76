package packets

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"time"

	"golang.org/x/net/http2"
)

// maxGreeting is the most that a server may say before its client does. An HTTP/2 server sends its settings.
const maxGreeting = 4 << 10

var (
	// requestLine allows for a target so long that the segment ends inside it.
	requestLine = regexp.MustCompile(`\A[A-Z]{3,16} (?:[!-~]+ HTTP/(?:1\.[01]|2\.0)\r?\n|/[!-~]{256,}\z)`)
	// partOfRequestLine matches what may yet become a request line, or a line of the PROXY protocol.
	partOfRequestLine = regexp.MustCompile(`\A[A-Z]{1,16}(?: [ -~]*\r?)?\z`)
)

// Load balancers put one of these before a client's bytes, to pass on its address.
const (
	proxyProtocol1 = "PROXY "
	proxyProtocol2 = "\r\n\r\n\x00\r\nQUIT\n"
)

// startsRequest spares most bytes of a stream the regular expression.
func startsRequest(data []byte) bool {
	return len(data) > 0 && data[0] >= 'A' && data[0] <= 'Z' && requestLine.Match(data)
}

func startsClientHello(data []byte) bool {
	return len(data) > recordHeaderSize && data[0] == recordHandshake && data[1] == 3 && data[recordHeaderSize] == clientHello
}

// startsConversation reports whether a connection that was joined midway can be read from here on.
func startsConversation(data []byte) bool { return startsRequest(data) || startsClientHello(data) }

// A sniffer tells a connection's protocol from the client's first bytes, and then passes everything on to it.
type sniffer struct {
	link *link
	// midway means that earlier bytes may have been missed.
	midway bool
	// early is what each side has sent so far.
	early  [2][]byte
	chosen protocol
}

func (s *sniffer) data(from Side, data []byte, at time.Time) {
	if s.chosen != nil {
		s.chosen.data(from, data, at)
		return
	}
	s.early[from] = append(s.early[from], data...)
	if len(s.early[Server]) > maxGreeting || len(s.early[Client]) > maxHead {
		s.chosen = ignored{}
	} else {
		s.chosen = s.choose()
	}
	if s.chosen == nil {
		return
	}
	early := s.early
	s.early = [2][]byte{}
	for _, side := range [...]Side{Server, Client} {
		if len(early[side]) > 0 {
			s.chosen.data(side, early[side], at)
		}
	}
}

// choose returns nil if it is too early to say.
func (s *sniffer) choose() protocol {
	data, complete := withoutProxyHeader(s.early[Client])
	if !complete {
		return nil
	}
	s.early[Client] = data
	switch {
	case len(data) <= recordHeaderSize:
		return nil
	case bytes.HasPrefix(data, []byte(http2.ClientPreface[:len("PRI * HTTP/2")])):
		return newHTTP2(s.link)
	case startsRequest(data):
		return newHTTP1(s.link, s.midway)
	case startsClientHello(data):
		return waitForKeys(newTLS(s.link))
	case len(data) < maxGreeting && partOfRequestLine.Match(data):
		return nil
	default:
		return ignored{}
	}
}

func withoutProxyHeader(data []byte) (rest []byte, complete bool) {
	switch {
	case bytes.HasPrefix(data, []byte(proxyProtocol1)):
		_, rest, complete = bytes.Cut(data, []byte("\n"))
		return rest, complete
	case bytes.HasPrefix(data, []byte(proxyProtocol2)):
		const lengthAt, fixedSize = 14, 16
		if len(data) < fixedSize {
			return nil, false
		}
		size := fixedSize + int(binary.BigEndian.Uint16(data[lengthAt:]))
		return data[min(size, len(data)):], size <= len(data)
	default:
		return data, true
	}
}

func (s *sniffer) hole(from Side, size int, at time.Time) {
	if s.chosen == nil {
		// Only plain HTTP/1 can be picked up again.
		s.chosen = newHTTP1(s.link, true)
		s.early = [2][]byte{}
	}
	s.chosen.hole(from, size, at)
}

func (s *sniffer) end(e ending) {
	if s.chosen != nil {
		s.chosen.end(e)
	}
}

func (s *sniffer) memory() int {
	if s.chosen != nil {
		return s.chosen.memory()
	}
	return cap(s.early[Client]) + cap(s.early[Server])
}
