package packets

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http2"

	"github.com/tokentape/tokentape/formats/tape"
)

// An h2 connection carries an exchange on each of its streams.
type h2 struct {
	link *link
	// readers are nil once the connection can no longer be followed.
	readers [2]*frameReader
	streams map[uint32]*stream
	// lastStream is the highest that the client has opened.
	lastStream  uint32
	streamsSize int
	// clientGoingAway means that the client has said so, and is to blame if the server then closes.
	clientGoingAway bool
}

type stream struct {
	Exchange
	size     int
	answered bool
}

func newHTTP2(link *link) *h2 {
	h := &h2{link: link, readers: [2]*frameReader{newFrameReader(), newFrameReader()}, streams: map[uint32]*stream{}}
	h.readers[Client].preface = len(http2.ClientPreface)
	return h
}

// adopt takes the request that upgraded the connection, which is answered on stream 1.
func (h *h2) adopt(exchange Exchange) {
	h.streams[1] = &stream{Exchange: exchange}
	h.lastStream = 1
}

func (h *h2) data(from Side, data []byte, at time.Time) {
	r := h.readers[from]
	for len(data) > 0 && r != nil {
		body, rest, ended, err := r.next(data)
		data = rest
		s := h.streams[r.header.StreamID]
		if len(body) > 0 && s != nil && (from == Client || s.answered) {
			s.Chunk(from, body, at)
		}
		if err == nil && ended {
			err = h.handleFrame(from, at)
		}
		if err != nil {
			h.link.miss(Malformed)
			h.giveUp(errBadFrame, at)
			return
		}
	}
}

func (h *h2) handleFrame(from Side, at time.Time) error {
	r := h.readers[from]
	id := r.header.StreamID
	frame, err := r.takeFrame()
	if err != nil {
		return err
	}
	switch frame := frame.(type) {
	case nil:
		if r.header.Flags.Has(http2.FlagDataEndStream) {
			h.endDirection(from, id, nil, at)
		}
	case *http2.HeadersFrame:
		r.block = headerBlock{endsStream: frame.StreamEnded()}
		return h.handleFragment(from, frame, at)
	case *http2.PushPromiseFrame:
		r.block = headerBlock{isPush: true}
		return h.handleFragment(from, frame, at)
	case *http2.ContinuationFrame:
		return h.handleFragment(from, frame, at)
	case *http2.SettingsFrame:
		if size, ok := frame.Value(http2.SettingHeaderTableSize); ok {
			h.readers[from.other()].allowTable(size)
		}
	case *http2.RSTStreamFrame:
		reset := closedBy(from, false, at)
		if from == Server {
			reset.cause = fmt.Errorf("the server reset the stream with %v", frame.ErrCode)
		}
		h.endStream(id, reset, nil)
	case *http2.GoAwayFrame:
		h.goAway(from, frame, at)
	}
	return nil
}

type fragment interface {
	HeaderBlockFragment() []byte
	HeadersEnded() bool
}

func (h *h2) handleFragment(from Side, frame fragment, at time.Time) error {
	r := h.readers[from]
	err := r.addFragment(frame.HeaderBlockFragment(), frame.HeadersEnded())
	if err != nil || !frame.HeadersEnded() {
		return err
	}
	block := r.block
	r.block = headerBlock{}
	id := r.header.StreamID
	s := h.streams[id]
	pseudo, header := block.split()
	var trailers http.Header
	switch {
	case block.isPush:
	case from == Client && id > h.lastStream:
		h.lastStream = id
		s = &stream{Exchange: h.link.begin(requestOf(pseudo, header), at), size: exchangeSize + block.size}
		h.streams[id] = s
		h.streamsSize += s.size
	case from == Client || s == nil:
	case s.answered:
		trailers = header
	default:
		status, err := strconv.Atoi(pseudo[":status"])
		if err != nil || status < 100 || status > 999 {
			return errBadFrame
		}
		if status >= http.StatusOK {
			s.answered = true
			s.Response(&http.Response{StatusCode: status, Header: header}, at)
		}
	}
	if block.endsStream {
		h.endDirection(from, id, trailers, at)
	}
	return nil
}

func (b headerBlock) split() (pseudo map[string]string, header http.Header) {
	pseudo = map[string]string{}
	header = http.Header{}
	for _, field := range b.fields {
		if field.IsPseudo() {
			pseudo[field.Name] = field.Value
		} else {
			header.Add(field.Name, field.Value)
		}
	}
	return pseudo, header
}

func requestOf(pseudo map[string]string, header http.Header) *http.Request {
	target := pseudo[":path"]
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		parsed = &url.URL{Path: target}
	}
	return &http.Request{
		Method: pseudo[":method"], URL: parsed, RequestURI: target, Host: pseudo[":authority"],
		Proto: "HTTP/2.0", ProtoMajor: 2, Header: header, ContentLength: -1,
	}
}

func (h *h2) endDirection(from Side, id uint32, trailers http.Header, at time.Time) {
	if from == Server {
		h.endStream(id, ending{outcome: tape.Complete, at: at}, trailers)
	} else if s := h.streams[id]; s != nil {
		s.Sent(at)
	}
}

func (h *h2) endStream(id uint32, e ending, trailers http.Header) {
	s := h.streams[id]
	if s == nil {
		return
	}
	delete(h.streams, id)
	h.streamsSize -= s.size
	s.End(e.outcome, e.cause, trailers, e.at)
}

// goAway ends the streams that the server says it will not answer.
func (h *h2) goAway(from Side, frame *http2.GoAwayFrame, at time.Time) {
	if from == Client {
		h.clientGoingAway = true
		return
	}
	cause := fmt.Errorf("the server was closing the connection (%v), and did not take the request", frame.ErrCode)
	h.endStreamsAbove(frame.LastStreamID, ending{outcome: tape.UpstreamError, cause: cause, at: at})
}

func (h *h2) endStreamsAbove(last uint32, e ending) {
	for _, id := range slices.Sorted(maps.Keys(h.streams)) {
		if id > last {
			h.endStream(id, e, nil)
		}
	}
}

func (h *h2) end(e ending) {
	if h.clientGoingAway && e.outcome == tape.UpstreamError && e.orderly {
		e = closedBy(Client, true, e.at)
	}
	h.endStreamsAbove(0, e)
}

// hole ends the decoding: after a missed header block, the table would give wrong headers with no error.
func (h *h2) hole(_ Side, size int, at time.Time) {
	h.link.missBytes(size)
	h.giveUp(errHole, at)
}

func (h *h2) giveUp(cause error, at time.Time) {
	h.end(interruption(cause, at))
	h.readers = [2]*frameReader{}
}

func (h *h2) memory() int {
	if h.readers[Client] == nil {
		return 0
	}
	return h.streamsSize + h.readers[Client].memory() + h.readers[Server].memory()
}
