package tape

import (
	"iter"
	"time"
)

// kind is the type of a row.
type kind uint8

// In the order that rows take when their times do not decide.
const (
	kindRequest kind = iota
	kindRequestChunk
	kindResponse
	kindChunk
	kindMeasured
	kindLoss
	kindEnd
	kindUnknown
)

var kindNames = [kindUnknown]string{"request", "request_chunk", "response", "chunk", "measured", "loss", "end"}

func (k kind) String() string { return kindNames[k] }

func parseKind(name string) kind {
	for k, known := range kindNames {
		if name == known {
			return kind(k)
		}
	}
	return kindUnknown
}

func (k kind) hasDetails() bool {
	return k == kindRequest || k == kindResponse || k == kindLoss || k == kindEnd
}

// A row is one thing that happened, as both file formats store it.
type row struct {
	kind    kind
	offset  Offset
	data    []byte
	details *details // nil unless the kind has any
}

// details are the columns that chunks do not use. The tags are the text form's keys.
type details struct {
	Protocol      string            `json:"protocol,omitzero"`
	Method        string            `json:"method,omitzero"`
	Target        string            `json:"target,omitzero"`
	URL           string            `json:"url,omitzero"`
	Status        int               `json:"status,omitzero"`
	SentNS        *int64            `json:"sent_ns,omitzero"`
	BlockedNS     *int64            `json:"blocked_ns,omitzero"`
	Outcome       string            `json:"outcome,omitzero"`
	LostExchanges *int64            `json:"lost_exchanges,omitzero"`
	LostBytes     *int64            `json:"lost_bytes,omitzero"`
	Error         string            `json:"error,omitzero"`
	Headers       Headers           `json:"headers,omitzero"`
	Labels        map[string]string `json:"labels,omitzero"`
	Source        string            `json:"source,omitzero"`
	Host          string            `json:"host,omitzero"`
	Recorder      string            `json:"recorder,omitzero"`
	Fidelity      string            `json:"fidelity,omitzero"`
	Scrubbed      *bool             `json:"scrubbed,omitzero"`
	SampleRate    *float64          `json:"sample_rate,omitzero"`
	Part          *int32            `json:"part,omitzero"`
}

func (o Offset) nanoseconds() *int64 {
	if !o.Known {
		return nil
	}
	return new(int64(o.Duration))
}

func offsetOf(ns *int64) Offset {
	if ns == nil {
		return Offset{}
	}
	return At(time.Duration(*ns))
}

// reset empties x for the next exchange and keeps its storage.
func (x *Exchange) reset(id string) {
	*x = Exchange{ID: id, RequestChunks: x.RequestChunks[:0], Chunks: x.Chunks[:0], order: x.order[:0]}
}

// add appends a row to x, which keeps the row's bytes.
func (x *Exchange) add(r row) {
	d := r.details
	switch r.kind {
	case kindChunk:
		x.Chunks = append(x.Chunks, Chunk{r.offset, r.data})
	case kindRequestChunk:
		x.RequestChunks = append(x.RequestChunks, Chunk{r.offset, r.data})
	case kindRequest:
		x.Request = Request{
			Offset: r.offset, Protocol: d.Protocol, Method: d.Method, Target: d.Target, URL: d.URL,
			Headers: d.Headers, Data: r.data, Labels: d.Labels, Source: d.Source, Host: d.Host, Recorder: d.Recorder,
			Fidelity: Fidelity(d.Fidelity), Scrubbed: d.Scrubbed, SampleRate: d.SampleRate, Part: d.Part,
		}
	case kindResponse:
		x.Response = Response{Offset: r.offset, Status: d.Status, Headers: d.Headers}
	case kindEnd:
		x.End = End{
			Offset: r.offset, Outcome: Outcome(d.Outcome), Error: d.Error, Trailers: d.Headers,
			Sent: offsetOf(d.SentNS), Blocked: (*time.Duration)(d.BlockedNS),
		}
	case kindLoss:
		x.Losses = append(x.Losses, Loss{Offset: r.offset, Exchanges: d.LostExchanges, Bytes: d.LostBytes, Error: d.Error})
	case kindMeasured:
		x.Measured = r.data
	case kindUnknown:
		return
	}
	x.order = append(x.order, r.kind)
}

func (x *Exchange) addLoss(at Offset, cause string) {
	x.add(row{kind: kindLoss, offset: at, details: &details{Error: cause}})
}

// row returns the i'th row of kind k.
func (x *Exchange) row(k kind, i int) row {
	switch k {
	case kindChunk:
		return row{kind: k, offset: x.Chunks[i].Offset, data: x.Chunks[i].Data}
	case kindRequestChunk:
		return row{kind: k, offset: x.RequestChunks[i].Offset, data: x.RequestChunks[i].Data}
	case kindRequest:
		r := &x.Request
		return row{kind: k, offset: r.Offset, data: r.Data, details: &details{
			Protocol: r.Protocol, Method: r.Method, Target: r.Target, URL: r.URL, Headers: r.Headers,
			Labels: r.Labels, Source: r.Source, Host: r.Host, Recorder: r.Recorder,
			Fidelity: string(r.Fidelity), Scrubbed: r.Scrubbed, SampleRate: r.SampleRate, Part: r.Part,
		}}
	case kindResponse:
		return row{kind: k, offset: x.Response.Offset, details: &details{Status: x.Response.Status, Headers: x.Response.Headers}}
	case kindLoss:
		l := x.Losses[i]
		return row{kind: k, offset: l.Offset, details: &details{LostExchanges: l.Exchanges, LostBytes: l.Bytes, Error: l.Error}}
	case kindEnd:
		e := x.End
		if x.Open {
			e = End{Outcome: Interrupted, Error: "copied while it was being recorded"}
		}
		return row{kind: k, offset: e.Offset, details: &details{
			Outcome: string(e.Outcome), Error: e.Error, Headers: e.Trailers,
			SentNS: e.Sent.nanoseconds(), BlockedNS: (*int64)(e.Blocked),
		}}
	default:
		return row{kind: kindMeasured, data: x.Measured}
	}
}

type rowCounts [kindUnknown]int

func (x *Exchange) rowCounts() rowCounts {
	counts := rowCounts{kindRequestChunk: len(x.RequestChunks), kindChunk: len(x.Chunks), kindLoss: len(x.Losses)}
	if !x.Request.isZero() {
		counts[kindRequest] = 1
	}
	if r := x.Response; r.Offset.Known || r.Status != 0 || r.Headers != nil {
		counts[kindResponse] = 1
	}
	if x.Measured != nil {
		counts[kindMeasured] = 1
	}
	if e := x.End; x.Open || e.Offset.Known || e.Outcome != "" || e.Error != "" || e.Trailers != nil || e.Sent.Known || e.Blocked != nil {
		counts[kindEnd] = 1
	}
	return counts
}

func (r *Request) isZero() bool {
	return !r.Offset.Known && r.Headers == nil && r.Data == nil && r.Labels == nil &&
		r.Scrubbed == nil && r.SampleRate == nil && r.Part == nil &&
		r.Protocol+r.Method+r.Target+r.URL+r.Source+r.Host+r.Recorder+string(r.Fidelity) == ""
}

// rows yields x's rows in the order they were read, or else in order of time.
func (x *Exchange) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		var asRead, done rowCounts
		for _, k := range x.order {
			asRead[k]++
		}
		order := x.order
		if counts := x.rowCounts(); asRead != counts {
			order = x.orderByTime(counts)
		}
		for _, k := range order {
			if !yield(x.row(k, done[k])) {
				return
			}
			done[k]++
		}
	}
}

// orderByTime merges the two directions and the losses, reordering none of them.
func (x *Exchange) orderByTime(counts rowCounts) []kind {
	var order []kind
	var done rowCounts
	take := func(k kind) {
		order = append(order, k)
		done[k]++
	}
	if counts[kindRequest] > 0 {
		take(kindRequest)
	}
	for {
		next, nextOffset := kindUnknown, Offset{}
		for k := kindRequestChunk; k < kindEnd; k++ {
			awaitsHead := k == kindChunk && done[kindResponse] < counts[kindResponse]
			if done[k] == counts[k] || awaitsHead {
				continue
			}
			offset := x.row(k, done[k]).offset
			if next == kindUnknown || offset.Known && nextOffset.Known && offset.Duration < nextOffset.Duration {
				next, nextOffset = k, offset
			}
		}
		if next == kindUnknown {
			break
		}
		take(next)
	}
	if counts[kindEnd] > 0 {
		take(kindEnd)
	}
	return order
}
