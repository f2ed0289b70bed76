// Package packets finds HTTP exchanges in captured packets. Files and live
// capture take the same path: frames, TCP, TLS if there is any, and HTTP/1 or
// HTTP/2. It is shared between tokentape's folders and is not API.
package packets

import (
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// ServerLabel is the label that holds the address and port of an exchange's server.
const ServerLabel = "tokentape.server"

// A Side is one end of a connection.
type Side int

// The sides.
const (
	Client Side = iota
	Server
)

func (s Side) other() Side { return 1 - s }

// A Recorder takes what an [Assembler] finds. All times are those of packets.
type Recorder interface {
	// Begin is called when a request's head is complete. It returns nil for a request that is not wanted.
	Begin(head Head, at time.Time) Exchange
	// Miss tells of traffic with this server that could not be read.
	Miss(gap Gap, server netip.AddrPort)
}

// A Head is the head of a request, with its credentials still in it.
type Head struct {
	// Request has no body. Its RequestURI is the path and query.
	Request *http.Request
	URL     string
	Server  netip.AddrPort
}

// An Exchange takes the rest of one request and its response. End is called once, and last.
type Exchange interface {
	// Chunk takes a piece of a body, which is valid during the call.
	Chunk(from Side, data []byte, at time.Time)
	// Sent is called when the request is complete.
	Sent(at time.Time)
	Response(head *http.Response, at time.Time)
	End(outcome tape.Outcome, cause error, trailers http.Header, at time.Time)
}

// unwanted stands in for an exchange that is followed only to find the next one.
type unwanted struct{}

func (unwanted) Chunk(Side, []byte, time.Time)                   {}
func (unwanted) Sent(time.Time)                                  {}
func (unwanted) Response(*http.Response, time.Time)              {}
func (unwanted) End(tape.Outcome, error, http.Header, time.Time) {}

// A protocol reads the bytes of one connection, in order, with the two
// directions merged as they happened.
type protocol interface {
	// data takes bytes, which are valid during the call.
	data(from Side, data []byte, at time.Time)
	// hole says that the capture missed this many bytes.
	hole(from Side, size int, at time.Time)
	// end ends the exchanges that are open. It may come more than once,
	// because a client can send a request that crosses the server's FIN.
	end(ending)
	// memory is roughly how many bytes are held.
	memory() int
}

// An ending is the way that a connection ended for the exchanges on it.
type ending struct {
	outcome tape.Outcome
	cause   error
	// orderly means a FIN and no reset, which completes a body that has no length.
	orderly bool
	at      time.Time
}

var (
	errClientLeft  = errors.New("the client left")
	errServerCut   = errors.New("the server closed the connection before the end of its response")
	errServerReset = errors.New("the server reset the connection")
	errHole        = errors.New("the capture missed packets of this connection")
)

func interruption(cause error, at time.Time) ending {
	return ending{outcome: tape.Interrupted, cause: cause, at: at}
}

func closedBy(side Side, orderly bool, at time.Time) ending {
	switch {
	case side == Client:
		return ending{outcome: tape.ClientClosed, cause: errClientLeft, orderly: orderly, at: at}
	case orderly:
		return ending{outcome: tape.UpstreamError, cause: errServerCut, orderly: true, at: at}
	default:
		return ending{outcome: tape.UpstreamError, cause: errServerReset, at: at}
	}
}

// ignored is the protocol of a connection that is not read.
type ignored struct{}

func (ignored) data(Side, []byte, time.Time) {}
func (ignored) hole(Side, int, time.Time)    {}
func (ignored) end(ending)                   {}
func (ignored) memory() int                  { return 0 }

// A link is what the protocols of one connection have in common.
type link struct {
	assembler *Assembler
	server    netip.AddrPort
	secure    bool
	// cutShort and oneWay tell why the connection has holes, where that is known.
	cutShort, oneWay bool
	// reported keeps a connection from being counted twice for one kind of gap.
	reported [gapKinds]bool
}

func (l *link) miss(gap Gap) {
	if l.reported[gap] {
		return
	}
	l.reported[gap] = true
	l.assembler.recorder.Miss(gap, l.server)
}

// missBytes reports a hole. One of a single byte is the place of a FIN, and hides no request.
func (l *link) missBytes(size int) {
	switch {
	case l.cutShort:
		l.miss(CutPackets)
	case l.oneWay:
		l.miss(OneDirection)
	case size > 1:
		l.miss(MissedPackets)
	}
}

func (l *link) begin(request *http.Request, at time.Time) Exchange {
	scheme := "http://"
	if l.secure {
		scheme = "https://"
	}
	host := request.Host
	if host == "" {
		host = l.server.String()
	}
	url := scheme + host
	if request.RequestURI != "*" {
		url += request.RequestURI
	}
	exchange := l.assembler.recorder.Begin(Head{Request: request, URL: url, Server: l.server}, at)
	if exchange == nil {
		return unwanted{}
	}
	return exchange
}
