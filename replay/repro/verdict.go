package repro

import (
	"net/http"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

// A verdict is what the analyzer makes of an exchange.
type verdict struct {
	kind kind
	// text is what the server meant.
	text                          string
	failed, cumulative, hasOutput bool
	// bareCalls counts the tool calls that have no arguments.
	bareCalls int
	// checks are all that it fails; faults leave out the notes, which are about legal things.
	checks []string
	faults []analyze.Evidence
}

func judge(x *tape.Exchange) verdict {
	analyzer, _ := analyze.New(analyze.Options{Text: true, Evidence: true}) // these options are valid
	v := verdict{kind: kind{dialect: analyze.UnknownDialect}}
	for _, g := range analyzer.Generations(x) {
		v.add(g.Request, stream.Of(g))
	}
	return v
}

func (v *verdict) add(r *analyze.Request, s *stream.Stream) {
	v.kind = kind{dialect: r.Dialect, streamed: s.Streamed, isSocket: s.Framing == framing.WebSocket}
	if s.Exchange.Response.Status >= http.StatusBadRequest { // the body does not show what was asked for
		v.kind.streamed = s.Streamed || s.Request.Body.Get("stream").Kind() == jsonview.True
	}
	if r.Content != nil {
		v.text += r.Text
	}
	v.failed = v.failed || r.Result == analyze.Failed
	v.cumulative = v.cumulative || r.Mode == "cumulative"
	v.hasOutput = v.hasOutput || len(s.Outputs) > 0 || len(s.Tensors) > 0
	for _, c := range s.Channels {
		if c.Type == dialect.Arguments && c.Pieces.Len() == 0 {
			v.bareCalls++
		}
	}
	v.checks = append(v.checks, r.Findings...)
	for _, e := range r.Evidence {
		if slices.ContainsFunc(analyze.Checks(), func(c analyze.Check) bool { return c.ID == e.Check && c.Level != "note" }) {
			v.faults = append(v.faults, e)
		}
	}
}

// faultsNotIn returns the faults that v has and other lacks.
func (v verdict) faultsNotIn(other verdict) []analyze.Evidence {
	return slices.DeleteFunc(slices.Clone(v.faults), func(e analyze.Evidence) bool { return slices.Contains(other.checks, e.Check) })
}

// isWorseThan reports whether v gives a client some reason to fail that other does not.
func (v verdict) isWorseThan(other verdict) bool {
	return other.hasOutput && !v.hasOutput || v.bareCalls > other.bareCalls || len(v.faultsNotIn(other)) > 0
}
