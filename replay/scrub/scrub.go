// Package scrub takes the words out of exchanges and leaves their structure,
// sizes, times and faults. It knows no dialect: everything is replaced unless
// it is known to be structure. It is shared between tokentape's folders and is
// not API.
package scrub

import (
	"encoding/json"
	"hash/maphash"

	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/replay/play"
)

// A Scrubber gives ids, hosts and labels the same pseudonyms in every exchange.
// It may be used from several goroutines.
type Scrubber struct {
	names      *pseudonyms
	keepLabels bool
}

// New returns a Scrubber with a new secret key. Labels' values get pseudonyms unless keepLabels is set.
func New(keepLabels bool) *Scrubber {
	return &Scrubber{&pseudonyms{source: newSource(), owners: map[string]string{}}, keepLabels}
}

// Filter returns what scrubs one exchange as it is recorded.
func (s *Scrubber) Filter() record.Filter { return s.begin() }

// Exchange returns a scrubbed copy of x.
func (s *Scrubber) Exchange(x *tape.Exchange) *tape.Exchange {
	x = x.Clone()
	one := s.begin()
	untimed := x.Request.Data != nil
	if untimed {
		x.RequestChunks = append([]tape.Chunk{{Data: x.Request.Data}}, x.RequestChunks...)
	}
	x.Request.Data = nil
	one.Request(&x.Request)
	asked := filtered(x.RequestChunks, one.RequestChunk)
	asked = append(asked, one.request.close()...)
	one.Response(&x.Response)
	x.Chunks = filtered(x.Chunks, one.Chunk)
	_, rest := one.End(&x.End)
	x.RequestChunks, x.Chunks = asked, append(x.Chunks, rest...)
	if untimed && len(asked) > 0 && !asked[0].Offset.Known {
		x.Request.Data, x.RequestChunks = asked[0].Data, asked[1:]
	}
	for i := range x.Losses {
		x.Losses[i].Error = one.errorText(x.Losses[i].Error)
	}
	if x.Measured != nil {
		x.Measured = one.measured(x.Measured)
	}
	return x
}

func filtered(chunks []tape.Chunk, filter func(tape.Chunk) []tape.Chunk) (out []tape.Chunk) {
	for _, c := range chunks {
		out = append(out, filter(c)...)
	}
	return out
}

// A session scrubs one exchange, under a key of its own.
type session struct {
	names             *pseudonyms
	text              source
	keepLabels        bool
	target            string
	request, response *body

	channels   map[string]*channel
	shortTexts int
	// pinned are the stand-ins that were copied instead of drawn, by chain.
	pinned    map[uint64]rune
	sightings map[string]sighting
	seed      maphash.Seed
	salts     uint64
}

func (s *Scrubber) begin() *session {
	return &session{
		names: s.names, text: newSource(), keepLabels: s.keepLabels, seed: maphash.MakeSeed(),
		channels: map[string]*channel{}, pinned: map[uint64]rune{}, sightings: map[string]sighting{},
	}
}

func (s *session) Request(r *tape.Request) {
	s.request, s.target = s.newBody(requestPath, r.Headers), (&tape.Exchange{Request: *r}).Target()
	r.Target, r.URL, r.Host, r.Headers = s.url(r.Target), s.url(r.URL), s.name(r.Host), s.headers(r.Headers)
	r.Scrubbed = new(true)
	for name, value := range r.Labels {
		if !s.keepLabels && name != play.MatchLabel {
			r.Labels[name] = s.name(value)
		}
	}
}

func (s *session) RequestChunk(c tape.Chunk) []tape.Chunk { return s.request.write(c) }

func (s *session) Response(r *tape.Response) {
	s.response, r.Headers = s.newBody(responsePath, r.Headers), s.headers(r.Headers)
}

func (s *session) Chunk(c tape.Chunk) []tape.Chunk { return s.response.write(c) }

func (s *session) End(e *tape.End) (request, response []tape.Chunk) {
	e.Trailers, e.Error = s.headers(e.Trailers), s.errorText(e.Error)
	if request = s.request.close(); s.response != nil {
		response = s.response.close()
	}
	return request, response
}

// measured scrubs a benchmark's row. Fields that this version does not know are dropped.
func (s *session) measured(data []byte) []byte {
	row, err := measured.Parse(data)
	if err != nil {
		blank(data)
		return data
	}
	row.Error, row.Text, row.Reasoning = s.errorText(row.Error), s.name(row.Text), s.name(row.Reasoning)
	row.ResponseID, row.Run.ID, row.Run.Tokenizer = s.name(row.ResponseID), s.name(row.Run.ID), s.name(row.Run.Tokenizer)
	data, _ = json.Marshal(row) // it was JSON
	return data
}
