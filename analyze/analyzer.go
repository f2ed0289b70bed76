// Package analyze derives requests, metrics and findings from recorded
// exchanges. docs/metrics.md defines the metrics, and docs/checks.md the findings.
//
// An [Analyzer] turns each exchange into a [Request], and a [Summarizer] turns
// many of those into a [Summary]. Throughout, what is not known is nil.
package analyze

import (
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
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
		if a.reader.Dialect = dialect.Named(options.Dialect); a.reader.Dialect == nil {
			return nil, fmt.Errorf("unknown dialect %q; use one of %s", options.Dialect, strings.Join(dialect.Names(), ", "))
		}
	}
	return a, nil
}

// Requests returns the exchange's generations: one, except that a gRPC stream
// may carry several and a record of lost traffic has none. They share no memory
// with the exchange's bytes. File and Index are left for the caller to fill in.
func (a *Analyzer) Requests(x *tape.Exchange) []Request {
	if x.OnlyLoss() {
		return nil
	}
	if x.Measured != nil {
		return []Request{a.measuredRequest(x)}
	}
	streams := a.reader.Read(x)
	requests := make([]Request, len(streams))
	for i, s := range streams {
		r := &requests[i]
		r.describe(s)
		a.countTokens(r, s)
		r.measure(s)
		r.runChecks(s, a.options.Evidence)
		r.recount(s, a.options.Tokenizers)
		if a.options.Text {
			r.Content = contentOf(s)
		}
	}
	return requests
}
