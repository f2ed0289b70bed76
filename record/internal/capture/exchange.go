package capture

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// A recorder hands what the assembler finds to the tap, which treats it as it does the proxy's traffic.
type recorder struct{ *Capture }

func (r recorder) Miss(gap packets.Gap, server netip.AddrPort) { r.miss(gap, server) }

func (r recorder) Begin(head packets.Head, at time.Time) packets.Exchange {
	if from := r.drainFrom.Load(); from != 0 && at.UnixNano() > from {
		return nil
	}
	tapped := r.config.Tap.BeginObserved(at, head.Request, head.URL, map[string]string{packets.ServerLabel: head.Server.String()})
	if tapped == nil {
		return nil
	}
	r.open.Add(1)
	return &exchange{capture: r.Capture, tapped: tapped, start: at}
}

type exchange struct {
	capture *Capture
	tapped  *tap.Exchange
	start   time.Time
}

func (x *exchange) offset(at time.Time) time.Duration { return max(at.Sub(x.start), 0) }

func (x *exchange) Chunk(from packets.Side, data []byte, at time.Time) {
	direction := tap.Response
	if from == packets.Client {
		direction = tap.Request
	}
	x.tapped.ChunkAt(x.offset(at), direction, data)
}

func (x *exchange) Sent(at time.Time) { x.tapped.SentAt(x.offset(at)) }

func (x *exchange) Response(head *http.Response, at time.Time) {
	x.tapped.ResponseAt(x.offset(at), head)
}

func (x *exchange) End(outcome tape.Outcome, cause error, trailers http.Header, at time.Time) {
	x.tapped.EndAt(x.offset(at), outcome, cause, trailers)
	x.capture.open.Add(-1)
}
