package packets

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

const (
	// maxWaiting is how much of finished exchanges may wait for one that began earlier. Past it they go first.
	maxWaiting = 256 << 20
	// chunkOverhead is the memory of a chunk besides its bytes.
	chunkOverhead = 40
	maxBlock      = 32 << 10
)

// A collector builds the exchanges of a file, and passes them on in the order of their starts.
type collector struct {
	sink   *source.Sink
	source string
	gaps   Gaps
	// queue holds the exchanges that have not been passed on. waiting is the size of those that have ended.
	queue   []*collected
	waiting int
	stopped bool
}

// A collected exchange is one that is being read from a file.
type collected struct {
	collector *collector
	exchange  tape.Exchange
	secrets   redact.Secrets
	// block is where the bytes of chunks go, so that each needs no allocation.
	block []byte
	size  int
	ended bool
}

func (c *collector) Miss(gap Gap, server netip.AddrPort) { c.gaps.Add(gap, server) }

func (c *collector) Begin(head Head, at time.Time) Exchange {
	request := head.Request
	x := &collected{collector: c, secrets: redact.SecretsOf(request.Header, request.URL.String()), size: exchangeSize}
	x.exchange.Start = at
	x.exchange.Request = tape.Request{
		Offset: tape.At(0), Protocol: request.Proto, Method: request.Method, Target: request.RequestURI, URL: head.URL,
		Headers: headersOf(request.Header, request.TransferEncoding),
		Labels:  map[string]string{ServerLabel: head.Server.String()}, Source: c.source, Fidelity: tape.Exact,
	}
	if request.Host != "" && request.ProtoMajor < 2 {
		x.exchange.Request.Headers = slices.Insert(x.exchange.Request.Headers, 0, tape.Header{Name: "host", Value: request.Host})
	}
	place := len(c.queue)
	for place > 0 && c.queue[place-1].exchange.Start.After(at) {
		place--
	}
	c.queue = slices.Insert(c.queue, place, x)
	return x
}

// headersOf puts back the Transfer-Encoding that net/http takes out.
func headersOf(header http.Header, transferEncoding []string) tape.Headers {
	headers := redact.HTTPHeader(header)
	for _, value := range transferEncoding {
		headers = append(headers, tape.Header{Name: "transfer-encoding", Value: value})
	}
	return headers
}

// passFinished passes on the exchanges that have ended and are next in order.
func (c *collector) passFinished(now time.Time) {
	if c.waiting > maxWaiting {
		c.flush()
	}
	// A request that waited behind a hole is found a little after its start.
	for len(c.queue) > 0 && c.queue[0].ended && now.Sub(c.queue[0].exchange.Start).Abs() > time.Second {
		c.pass(c.queue[0])
		c.queue[0] = nil
		c.queue = c.queue[1:]
	}
}

// flush passes on all the exchanges that have ended.
func (c *collector) flush() {
	c.queue = slices.DeleteFunc(c.queue, func(x *collected) bool {
		if x.ended {
			c.pass(x)
		}
		return x.ended
	})
}

func (c *collector) pass(x *collected) {
	c.waiting -= x.size
	c.stopped = c.stopped || !c.sink.Add(&x.exchange)
}

func (x *collected) offset(at time.Time) tape.Offset {
	return tape.At(max(0, at.Sub(x.exchange.Start)))
}

func (x *collected) Chunk(from Side, data []byte, at time.Time) {
	if x.size > source.MaxWhole {
		return
	}
	x.size += chunkOverhead + len(data)
	if x.size > source.MaxWhole {
		cause := fmt.Sprintf("only the first %d MiB of an exchange are read from a capture", source.MaxWhole>>20)
		x.exchange.Losses = append(x.exchange.Losses, tape.Loss{Error: cause})
		return
	}
	if from == Server && x.exchange.Response.Status >= http.StatusBadRequest {
		data = x.secrets.Mask(data)
	}
	if cap(x.block)-len(x.block) < len(data) {
		x.block = make([]byte, 0, max(len(data), min(x.size, maxBlock)))
	}
	start := len(x.block)
	x.block = append(x.block, data...)
	chunk := tape.Chunk{Offset: x.offset(at), Data: slices.Clip(x.block[start:])}
	if from == Client {
		x.exchange.RequestChunks = append(x.exchange.RequestChunks, chunk)
	} else {
		x.exchange.Chunks = append(x.exchange.Chunks, chunk)
	}
}

func (x *collected) Sent(at time.Time) { x.exchange.End.Sent = x.offset(at) }

func (x *collected) Response(head *http.Response, at time.Time) {
	x.exchange.Response = tape.Response{Offset: x.offset(at), Status: head.StatusCode, Headers: headersOf(head.Header, head.TransferEncoding)}
}

func (x *collected) End(outcome tape.Outcome, cause error, trailers http.Header, at time.Time) {
	end := &x.exchange.End
	end.Offset = x.offset(at)
	end.Outcome = outcome
	end.Trailers = redact.HTTPHeader(trailers)
	if cause != nil {
		end.Error = cause.Error()
	}
	if errors.Is(cause, errHole) && !end.Sent.Known {
		// This keeps what may be part of a request from being sent again as a whole one.
		x.exchange.Losses = append(x.exchange.Losses, tape.Loss{Offset: tape.At(0), Error: cause.Error()})
	}
	x.ended = true
	x.collector.waiting += x.size
}
