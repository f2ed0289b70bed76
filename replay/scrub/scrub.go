// Package scrub takes the words out of exchanges and leaves their structure,
// sizes, times and faults. Everything is replaced unless layouts.txt says that,
// where it stands in its dialect, it is structure. The package is shared between
// tokentape's folders and is not API.
//
// A body is rewritten an event at a time, since the recorder cannot wait for its
// end. The dialect's decoder says which strings are output, and of which channel.
package scrub

import (
	"math"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

// Options say what to keep that would otherwise get pseudonyms.
type Options struct {
	KeepLabels    bool
	KeepToolNames bool
}

// A Scrubber gives ids, hosts and labels the same pseudonyms in every exchange.
// It may be used from several goroutines.
type Scrubber struct {
	options Options
	names   *pseudonyms
}

// New returns a Scrubber with a new secret key.
func New(options Options) *Scrubber { return &Scrubber{options: options, names: newPseudonyms()} }

// Filter returns what scrubs one exchange as it is recorded.
func (s *Scrubber) Filter() record.Filter { return s.newSession() }

// Exchange returns a scrubbed copy of x, given x's generations. With those it
// keeps findings that a Filter loses, because they rest on text that is yet to come.
func (s *Scrubber) Exchange(x *tape.Exchange, generations []analyze.Generation) *tape.Exchange {
	one := s.newSession()
	one.resentBudget = math.MaxInt // the whole exchange is in memory anyway
	for _, g := range generations {
		if decoded := stream.Of(g); decoded.Dialect.IsKnown() {
			one.dialect = decoded.Dialect
			one.keepFindings(g.Request.Findings, decoded)
		}
	}

	heads := *x
	heads.Request.Data, heads.RequestChunks, heads.Chunks = nil, nil, nil
	out := heads.Clone()
	one.Request(&out.Request)
	if framing.IsSocket(x) { // the client's frames can be read only once the handshake is known
		one.Response(&out.Response)
		out.Request.Data, out.RequestChunks = one.wholeRequestBody(x)
	} else {
		out.Request.Data, out.RequestChunks = one.wholeRequestBody(x)
		one.Response(&out.Response)
	}
	out.Chunks = writeAll(one.response, x.Chunks)
	_, rest := one.End(&out.End)
	out.Chunks = append(out.Chunks, rest...)
	for i := range out.Losses {
		out.Losses[i].Error = one.errorText(out.Losses[i].Error)
	}
	if out.Measured != nil {
		out.Measured = one.measured(out.Measured)
	}
	return out
}

// wholeRequestBody scrubs x's request body, and returns its part that has no time and its chunks.
func (s *session) wholeRequestBody(x *tape.Exchange) (data []byte, chunks []tape.Chunk) {
	hasData := x.Request.Data != nil
	if hasData {
		chunks = s.request.write(tape.Chunk{Data: x.Request.Data})
	}
	chunks = append(chunks, writeAll(s.request, x.RequestChunks)...)
	chunks = append(chunks, s.request.close()...)
	if hasData && len(chunks) > 0 && !chunks[0].Offset.Known {
		return chunks[0].Data, chunks[1:]
	}
	return nil, chunks
}

func writeAll(b *body, chunks []tape.Chunk) (out []tape.Chunk) {
	for _, c := range chunks {
		out = append(out, b.write(c)...)
	}
	return out
}
