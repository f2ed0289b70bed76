// Package tape reads and writes tapes: what was on the wire between a client
// and a model server, and when.
//
// A tape is a sequence of exchanges, kept as Parquet or, for diffs and
// fixtures, as JSON Lines. docs/tape-format.md specifies both.
//
// Readers lend what they yield: an [Exchange] and its bytes are valid until the
// iterator advances. Use [Exchange.Clone] to keep one. Only a part of a long
// exchange (see [Exchange.InParts]) is given to keep, since it must wait for the others.
package tape

import (
	"bytes"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// An Exchange is one HTTP request and its response. Throughout, the zero value
// of a field means that it is unknown.
type Exchange struct {
	// ID is unique within a file; the recorder's are unique everywhere.
	ID string
	// Start is the wall clock when the request's head arrived.
	Start time.Time

	Request       Request
	RequestChunks []Chunk
	Response      Response
	Chunks        []Chunk
	End           End

	// Losses tell what could not be recorded. An exchange that holds nothing
	// else stands for lost traffic, not for a request.
	Losses []Loss
	// Measured is the JSON of a benchmark's figures, where the bytes were not kept.
	Measured []byte

	// FirstSeq numbers the first row. It is 0 except in a later part.
	FirstSeq int64
	// Open is true while a recorder is still adding to the exchange.
	Open bool

	// order is the sequence of rows as read, which times alone cannot restore.
	order []kind
}

// An Offset is a monotonic time since the start of an exchange.
type Offset struct {
	Duration time.Duration
	Known    bool
}

// At returns the known offset d.
func At(d time.Duration) Offset { return Offset{Duration: d, Known: true} }

// A Chunk is what one read of a body returned, after HTTP de-chunking and
// before decompression.
type Chunk struct {
	Offset Offset
	Data   []byte
}

// A Request is the head of a request, and the provenance of its exchange.
type Request struct {
	Offset   Offset
	Protocol string
	Method   string
	// Target is the client's path and query; URL is the upstream's.
	Target  string
	URL     string
	Headers Headers
	// Data is the part of the body that has no time. It precedes any chunks.
	Data   []byte
	Labels map[string]string

	// Source is "tokentape/VERSION", or the name of the imported format.
	Source   string
	Host     string
	Recorder string
	Fidelity Fidelity
	// Scrubbed tells whether the words were replaced.
	Scrubbed   *bool
	SampleRate *float64
	// Part counts, from 0, the parts of an exchange that is sealed in several.
	Part *int32
}

// IsScrubbed reports whether the words are known to have been replaced.
func (r *Request) IsScrubbed() bool { return r.Scrubbed != nil && *r.Scrubbed }

// Fidelity tells how close an exchange's bytes are to those on the wire.
type Fidelity string

// The fidelities.
const (
	Exact      Fidelity = "exact"
	Rebuilt    Fidelity = "rebuilt"     // an import re-created the bytes
	TimingOnly Fidelity = "timing-only" // there are figures and no bytes
)

// A Response is the head of a response.
type Response struct {
	Offset  Offset
	Status  int
	Headers Headers
}

// An End tells when and how an exchange ended.
type End struct {
	Offset   Offset
	Outcome  Outcome
	Error    string
	Trailers Headers
	// Sent is when the request had been sent upstream in full.
	Sent Offset
	// Blocked is the time spent waiting for the client to take bytes.
	Blocked *time.Duration
}

// An Outcome is the way an exchange ended. Treat one that is empty or not
// listed here as [Interrupted].
type Outcome string

// The outcomes.
const (
	Complete      Outcome = "complete"
	ClientClosed  Outcome = "client_closed"
	UpstreamError Outcome = "upstream_error"
	Interrupted   Outcome = "interrupted" // the recorder stopped or gave up
	Continued     Outcome = "continued"   // the next part carries on
)

// A Loss is traffic that could not be recorded.
type Loss struct {
	Offset    Offset
	Exchanges *int64
	Bytes     *int64
	Error     string
}

// Redacted is the value that stands in for a secret.
const Redacted = "[redacted]"

// A Header is one header line. Its name is in lower case.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Headers keep repeated names, in order.
type Headers []Header

// Get returns the first value of the named header, or "".
func (h Headers) Get(name string) string {
	for _, header := range h {
		if len(header.Name) == len(name) && strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}

// Target returns the path and query that the client asked for, falling back on
// those of the upstream's URL.
func (x *Exchange) Target() string {
	if x.Request.Target != "" || x.Request.URL == "" {
		return x.Request.Target
	}
	u, err := url.Parse(x.Request.URL)
	if err != nil {
		return ""
	}
	return u.RequestURI()
}

// RequestBody returns the request's body as sent. It may share the exchange's bytes.
func (x *Exchange) RequestBody() []byte { return join(x.Request.Data, x.RequestChunks) }

// Body returns the response's body as sent. It may share the exchange's bytes.
func (x *Exchange) Body() []byte { return join(nil, x.Chunks) }

func join(first []byte, chunks []Chunk) []byte {
	switch {
	case len(chunks) == 0:
		return first
	case len(chunks) == 1 && len(first) == 0:
		return chunks[0].Data
	}
	body := append(make([]byte, 0, len(first)+dataSize(chunks)), first...)
	for _, c := range chunks {
		body = append(body, c.Data...)
	}
	return body
}

func dataSize(chunks []Chunk) (size int) {
	for _, c := range chunks {
		size += len(c.Data)
	}
	return size
}

// OnlyLoss reports whether x stands for lost traffic and is not itself a request.
func (x *Exchange) OnlyLoss() bool {
	counts := x.rowCounts()
	counts[kindLoss] = 0
	return len(x.Losses) > 0 && counts == rowCounts{}
}

// Clone returns a copy that stays valid when the reader moves on.
func (x *Exchange) Clone() *Exchange {
	c := *x
	c.Request.Data = bytes.Clone(x.Request.Data)
	c.Request.Headers = slices.Clone(x.Request.Headers)
	c.Request.Labels = maps.Clone(x.Request.Labels)
	c.RequestChunks = cloneChunks(x.RequestChunks)
	c.Response.Headers = slices.Clone(x.Response.Headers)
	c.Chunks = cloneChunks(x.Chunks)
	c.End.Trailers = slices.Clone(x.End.Trailers)
	c.Losses = slices.Clone(x.Losses)
	c.Measured = bytes.Clone(x.Measured)
	c.order = slices.Clone(x.order)
	return &c
}

func cloneChunks(chunks []Chunk) []Chunk {
	if len(chunks) == 0 {
		return nil
	}
	clones := slices.Clone(chunks)
	data := make([]byte, 0, dataSize(chunks))
	for i, c := range chunks {
		if c.Data != nil {
			start := len(data)
			data = append(data, c.Data...)
			clones[i].Data = data[start:len(data):len(data)]
		}
	}
	return clones
}
