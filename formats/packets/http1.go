package packets

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// exchangeSize is roughly the memory of an open exchange, apart from its head and its bodies.
const exchangeSize = 2 << 10

// The errors of net/http quote the line at fault, which may hold a credential.
var errBadHead = errors.New("its head cannot be parsed")

// http1 pairs the requests of an HTTP/1 connection with its responses.
type http1 struct {
	link     *link
	messages [2]message
	// calls are the requests that await the end of their responses, in order.
	calls     []*call
	callsSize int
	// pipelined means that a request was sent before the last was answered.
	pipelined bool
	// successor takes over after an upgrade.
	successor protocol
}

// A call is a request on an HTTP/1 connection.
type call struct {
	Exchange
	method string
	size   int
	// damage is why the request was not read whole.
	damage error
}

func newHTTP1(link *link, midway bool) *http1 {
	h := &http1{link: link}
	if midway {
		h.messages = [2]message{{state: adrift}, {state: adrift}}
	}
	return h
}

func (h *http1) data(from Side, data []byte, at time.Time) {
	m := &h.messages[from]
	if h.successor == nil && m.state == adrift && !h.findPlace(from, data, at) {
		return
	}
	for len(data) > 0 && h.successor == nil && m.state != adrift {
		var err error
		if m.state == inHead {
			data, err = h.readHead(from, data, at)
		} else {
			data, err = h.readBody(from, data, at)
		}
		if err != nil {
			h.reject(from, err, at)
		} else if m.state == complete {
			h.endMessage(from, at)
		}
	}
	if h.successor != nil && len(data) > 0 {
		h.successor.data(from, data, at)
	}
}

// findPlace reports whether data starts a message.
func (h *http1) findPlace(from Side, data []byte, at time.Time) bool {
	if from == Client && startsRequest(data) || from == Server && bytes.HasPrefix(data, []byte("HTTP/1.")) {
		h.messages[from].reset(inHead)
		return true
	}
	if from == Server {
		h.end(interruption(errHole, at)) // these bytes may be their response
	}
	return false
}

func (h *http1) readHead(from Side, data []byte, at time.Time) (rest []byte, err error) {
	head, rest, err := h.messages[from].readLines(data)
	switch {
	case head == nil:
		return nil, err
	case from == Client:
		return rest, h.beginRequest(head, at)
	default:
		return rest, h.beginResponse(head, at)
	}
}

func (h *http1) beginRequest(head *bufio.Reader, at time.Time) error {
	request, err := http.ReadRequest(head)
	if err != nil {
		return errBadHead
	}
	request.Body = nil
	if request.URL.IsAbs() { // as sent to a forward proxy
		request.RequestURI = request.URL.RequestURI()
	}
	c := &call{Exchange: unwanted{}, method: request.Method, size: exchangeSize + head.Size()}
	if request.Method != http.MethodConnect {
		c.Exchange = h.link.begin(request, at)
	}
	h.pipelined = h.pipelined || len(h.calls) > 0
	h.calls = append(h.calls, c)
	h.callsSize += c.size
	h.messages[Client].startBody(len(request.TransferEncoding) > 0, request.ContentLength)
	return nil
}

func (h *http1) beginResponse(head *bufio.Reader, at time.Time) error {
	m := &h.messages[Server]
	if len(h.calls) == 0 { // its request was missed, or it is a farewell such as 408
		m.reset(adrift)
		return nil
	}
	c := h.calls[0]
	response, err := http.ReadResponse(head, &http.Request{Method: c.method}) //nolint:bodyclose // only the head is given to it
	if err != nil {
		return errBadHead
	}
	hasBody := response.Body != http.NoBody
	response.Body = nil
	status := response.StatusCode
	switch {
	case status == http.StatusSwitchingProtocols:
		h.upgrade(response, at)
	case status < http.StatusOK:
		m.reset(inHead)
	case c.method == http.MethodConnect && status < http.StatusMultipleChoices:
		h.endFirstCall(ending{outcome: tape.Complete, at: at}, nil)
		h.handOver(&sniffer{link: h.link}, at)
	case hasBody:
		c.Response(response, at)
		m.startBody(len(response.TransferEncoding) > 0, response.ContentLength)
	default:
		c.Response(response, at)
		m.reset(complete)
	}
	if c.method == http.MethodConnect && status >= http.StatusInternalServerError {
		h.link.miss(Refused)
	}
	return nil
}

func (h *http1) upgrade(response *http.Response, at time.Time) {
	c := h.takeFirstCall()
	if strings.EqualFold(response.Header.Get("Upgrade"), "h2c") {
		upgraded := newHTTP2(h.link)
		upgraded.adopt(c.Exchange)
		h.handOver(upgraded, at)
		return
	}
	c.Response(response, at)
	h.handOver(&tunnel{link: h.link, exchange: c.Exchange}, at)
}

func (h *http1) handOver(successor protocol, at time.Time) {
	h.end(closedBy(Server, false, at)) // requests that were sent ahead get no answer now
	h.messages = [2]message{}
	h.successor = successor
}

// readBody records what one packet holds of a body as one chunk, as a client's read would return it.
func (h *http1) readBody(from Side, data []byte, at time.Time) (rest []byte, err error) {
	a := h.link.assembler
	a.body, rest, err = h.messages[from].readBody(a.body[:0], data)
	if len(a.body) > 0 {
		h.callOf(from).Chunk(from, a.body, at)
	}
	return rest, err
}

// callOf returns the call whose body a side is sending.
func (h *http1) callOf(from Side) *call {
	if from == Client {
		return h.calls[len(h.calls)-1]
	}
	return h.calls[0]
}

func (h *http1) endMessage(from Side, at time.Time) {
	m := &h.messages[from]
	if from == Client {
		h.callOf(Client).Sent(at)
	} else {
		h.endFirstCall(ending{outcome: tape.Complete, at: at}, m.trailers)
	}
	m.reset(inHead)
}
