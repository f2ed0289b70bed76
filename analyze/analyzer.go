// Package analyze derives requests, metrics and findings from recorded
// exchanges. docs/metrics.md defines the metrics, and docs/checks.md the findings.
//
// An [Analyzer] turns each exchange into a [Request], or into a [Generation],
// which has the events too. A [Tally] turns many requests into the [Figures] that
// "tokentape analyze" prints, and a [Summarizer] into just the [Summary] at their
// core. Throughout, what is not known is nil.
package analyze

import (
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// Options adjust an analysis. The zero value gives metrics and findings.
type Options struct {
	// Dialect names the dialect of every exchange. By default each is recognised.
	Dialect string
	// Text fills in each request's Content.
	Text bool
	// Evidence fills in each request's Evidence.
	Evidence bool
	// Tokenizers count the tokens that a server did not.
	Tokenizers *Tokenizers
	// CountEvents estimates one token per output event where nothing counts them.
	CountEvents bool
}

// An Analyzer analyses one exchange at a time. Use one for each goroutine.
type Analyzer struct {
	options Options
	reader  stream.Reader
}

// New returns an Analyzer.
func New(options Options) (*Analyzer, error) {
	a := &Analyzer{options: options}
	if options.Dialect != "" {
		a.reader.Dialect = dialect.Named(options.Dialect)
		if a.reader.Dialect == nil {
			return nil, fmt.Errorf("unknown dialect %q; use one of %s", options.Dialect, strings.Join(dialect.Names(), ", "))
		}
	}
	return a, nil
}

// Requests returns the exchange's requests: one, except that a gRPC stream or a WebSocket
// may carry several and a record of lost traffic or a [SummaryOnlyRun] has none. They share no memory
// with the exchange's bytes. File and Index are left for the caller to fill in.
func (a *Analyzer) Requests(x *tape.Exchange) []Request {
	var requests []Request
	for _, g := range a.Generations(x) {
		requests = append(requests, *g.Request)
	}
	return requests
}

// Generations is like Requests, and gives each request's events too.
func (a *Analyzer) Generations(x *tape.Exchange) []Generation {
	if x.OnlyLoss() || measured.IsSummaryOnly(x) {
		return nil
	}
	streams := a.reader.Read(x)
	shared := &decoding{exchange: x, reader: &a.reader}
	generations := make([]Generation, len(streams))
	for i, s := range streams {
		generations[i] = Generation{Request: a.requestOf(s), streamHandle: stream.HandleOf(s), decoding: shared, position: i}
	}
	return generations
}

// requestOf measures and checks a decoded stream.
func (a *Analyzer) requestOf(s *stream.Stream) *Request {
	if measured.StandsAlone(s.Exchange) {
		return a.measuredRequest(s.Exchange)
	}
	r := new(Request)
	r.describe(s)
	a.countTokens(r, s)
	r.takeBenchmarkCounts(s)
	r.measure(s)
	r.runChecks(s, a.options.Evidence)
	r.recount(s, a.options.Tokenizers)
	if a.options.Text {
		r.Content = contentOf(s)
	}
	return r
}
