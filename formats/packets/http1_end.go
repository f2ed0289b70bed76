package packets

import (
	"fmt"
	"net/http"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// inBody reports whether a message has begun and not ended.
func (m *message) inBody() bool { return m.state != inHead && m.state != adrift }

func (h *http1) takeFirstCall() *call {
	c := h.calls[0]
	h.calls[0] = nil
	h.calls = h.calls[1:]
	h.callsSize -= c.size
	// A client that is answered early may or may not send the rest of its body.
	if len(h.calls) == 0 && h.messages[Client].inBody() {
		h.messages[Client].reset(adrift)
	}
	return c
}

func (h *http1) endFirstCall(e ending, trailers http.Header) {
	c := h.takeFirstCall()
	if c.damage != nil && e.outcome == tape.Complete {
		e = interruption(c.damage, e.at)
	}
	c.End(e.outcome, e.cause, trailers, e.at)
}

func (h *http1) end(e ending) {
	if h.successor != nil {
		h.successor.end(e)
		return
	}
	response := &h.messages[Server]
	if response.state == untilClose && e.orderly && e.outcome == tape.UpstreamError {
		h.endFirstCall(ending{outcome: tape.Complete, at: e.at}, nil)
	}
	for len(h.calls) > 0 {
		h.endFirstCall(e, nil)
	}
	response.reset(adrift)
}

// reject handles a message that is not valid HTTP, though no byte of it was missed.
func (h *http1) reject(from Side, err error, at time.Time) {
	if from == Server && len(h.calls) > 0 {
		h.end(ending{outcome: tape.UpstreamError, cause: fmt.Errorf("the response is not valid HTTP: %w", err), at: at})
		return
	}
	h.link.miss(Malformed)
	h.losePlace(from, fmt.Errorf("the request is not valid HTTP: %w", err), at)
}

func (h *http1) hole(from Side, size int, at time.Time) {
	if h.successor != nil {
		h.successor.hole(from, size, at)
		return
	}
	h.link.missBytes(size)
	h.losePlace(from, errHole, at)
}

func (h *http1) losePlace(from Side, cause error, at time.Time) {
	switch {
	case h.pipelined:
		// There is no telling which response answers which request from here on.
		h.end(interruption(cause, at))
		h.successor = ignored{}
	case from == Server:
		h.end(interruption(cause, at))
	case h.messages[Client].inBody():
		h.callOf(Client).damage = cause // the response is still worth having
	}
	h.messages[from].reset(adrift)
}

func (h *http1) memory() int {
	if h.successor != nil {
		return h.successor.memory()
	}
	return h.callsSize + cap(h.messages[Client].text) + cap(h.messages[Server].text)
}

// A tunnel records the bytes of a WebSocket, or of any other upgraded connection, as the two bodies.
type tunnel struct {
	link *link
	// exchange is nil once it has ended.
	exchange Exchange
}

func (t *tunnel) data(from Side, data []byte, at time.Time) {
	if t.exchange != nil {
		t.exchange.Chunk(from, data, at)
	}
}

func (t *tunnel) hole(_ Side, size int, at time.Time) {
	t.link.missBytes(size)
	t.end(interruption(errHole, at))
}

func (t *tunnel) end(e ending) {
	if t.exchange == nil {
		return
	}
	if e.orderly {
		e = ending{outcome: tape.Complete, at: e.at}
	}
	t.exchange.End(e.outcome, e.cause, nil, e.at)
	t.exchange = nil
}

func (t *tunnel) memory() int { return exchangeSize }
