package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stream"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// An Exchange is one exchange, decoded in full to be shown.
type Exchange struct {
	exchange *tape.Exchange
	// generations are those that were asked for: on a gRPC stream, perhaps one of many.
	generations []generation
}

type generation struct {
	*analyze.Request
	stream *stream.Stream
}

// maxCandidates is how many matches an ambiguous search lists.
const maxCandidates = 5

// Find returns the one exchange that has the id: its own, its response's or a
// request-id header's. With no id, the source must hold just one generation.
func Find(ctx context.Context, source run.Source, id string) (*Exchange, error) {
	source.Analyze.Text, source.Analyze.Evidence = true, true
	var matches []match
	var err error
	// Our own ids are in bloom filters, so look for one of those first.
	if id != "" && !slices.Contains(source.Paths, "-") {
		narrowed := source
		var notices []input.Notice
		narrowed.Input.ID, _, _ = strings.Cut(id, "#")
		narrowed.Input.Notify = func(n input.Notice) { notices = append(notices, n) }
		if matches, err = search(ctx, narrowed, id); len(matches) > 0 && source.Input.Notify != nil {
			for _, n := range notices {
				source.Input.Notify(n)
			}
		}
	}
	if len(matches) == 0 {
		matches, err = search(ctx, source, id)
	}
	if err != nil {
		return nil, err
	}
	if len(matches) != 1 {
		return nil, notOne(source.Paths, id, matches)
	}
	return matches[0].decode(source.Analyze), nil
}

// A match is an exchange with those of its requests that have the id.
type match struct {
	exchange *tape.Exchange
	requests []analyze.Request
}

func search(ctx context.Context, source run.Source, id string) ([]match, error) {
	if _, err := analyze.New(source.Analyze); err != nil {
		return nil, err
	}
	newWorker := func() func(input.Entry) match {
		analyzer, _ := analyze.New(source.Analyze)
		return func(e input.Entry) match {
			if own := source.Input.ID; own != "" && e.Exchange.ID != own {
				return match{}
			}
			requests := analyzer.Requests(e.Exchange)
			for i := range requests {
				requests[i].File, requests[i].Index = e.File, e.Index
			}
			if requests = slices.DeleteFunc(requests, func(r analyze.Request) bool { return !hasID(&r, e.Exchange, id) }); len(requests) == 0 {
				return match{}
			}
			return match{e.Exchange.Clone(), requests}
		}
	}
	var generations, others []match
	for m, err := range input.Map(ctx, source.Paths, source.Input, newWorker) {
		switch {
		case err != nil:
			return nil, err
		case m.exchange == nil:
		case id == "" && m.requests[0].Dialect == analyze.UnknownDialect:
			others = append(others[:min(len(others), maxCandidates)], m)
		default:
			if generations = append(generations, m); len(generations) > maxCandidates {
				return generations, nil
			}
		}
	}
	if len(generations) == 0 {
		return others, nil
	}
	return generations, nil
}

func hasID(r *analyze.Request, x *tape.Exchange, id string) bool {
	isID := func(h tape.Header) bool { return h.Value == id && strings.HasSuffix(h.Name, "id") }
	return id == "" || id == r.Exchange || id == nameOf(r) || r.ResponseID != nil && id == *r.ResponseID ||
		slices.ContainsFunc(x.Request.Headers, isID) || slices.ContainsFunc(x.Response.Headers, isID)
}

// nameOf returns the exchange's id, and after "#" which of its inferences this is.
func nameOf(r *analyze.Request) string {
	if r.Inference == nil {
		return r.Exchange
	}
	return fmt.Sprint(r.Exchange, "#", *r.Inference)
}

func notOne(paths []string, id string, matches []match) error {
	path := printable.Argument(paths[0])
	if len(matches) == 0 {
		return fmt.Errorf("%s: no exchange matches %s; tokentape requests %[1]s lists them", path, cmp.Or(id, "the filters"))
	}
	return fmt.Errorf("%s: more than one exchange matches; pick one from tokentape requests %[1]s, as in: %s", path, showCommand(&matches[0].requests[0]))
}

func (m match) decode(options analyze.Options) *Exchange {
	x := &Exchange{exchange: m.exchange}
	streams := (&stream.Reader{Dialect: dialect.Named(options.Dialect)}).Read(m.exchange)
	for i := range m.requests {
		g := generation{Request: &m.requests[i], stream: streams[0]}
		if g.Inference != nil {
			g.stream = streams[*g.Inference]
		}
		x.generations = append(x.generations, g)
	}
	return x
}
