package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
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

// Find returns the one exchange that passes the source's filter and has the id:
// its own, its response's or a request-id header's. The id may be empty.
func Find(ctx context.Context, source run.Source, id string) (*Exchange, error) {
	source.Analyze.Text, source.Analyze.Evidence, source.NeedsBytes = true, true, true
	notify := source.Input.Notify
	var notices []input.Notice
	source.Input.Notify = func(n input.Notice) { notices = append(notices, n) }
	s := search{source: source, inference: -1}
	if id != "" {
		s.source.Filter.IDs = []string{id}
		if parts := inferenceName.FindStringSubmatch(id); parts != nil {
			s.source.Filter.IDs = append(s.source.Filter.IDs, parts[1])
			s.own = parts[1]
			s.inference, _ = strconv.Atoi(parts[2])
		}
	}

	var matches []*match
	var err error
	// Exchanges' own ids are in bloom filters, so look for one of those first.
	if id != "" && !slices.Contains(source.Paths, "-") {
		narrowed := s
		narrowed.source.Input.ID = cmp.Or(s.own, id)
		matches, err = narrowed.run(ctx)
	}
	if len(matches) == 0 {
		notices = nil
		matches, err = s.run(ctx)
	}
	for _, n := range notices {
		if notify != nil && (n.Incomplete || len(matches) > 0) {
			notify(n)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(matches) != 1 {
		return nil, notOne(source.Paths, id, matches)
	}
	return matches[0].decode(source.Analyze), nil
}

var inferenceName = regexp.MustCompile(`^(.+)#(\d{1,9})$`)

type search struct {
	source run.Source
	// own and inference are set if the id names one inference of an exchange.
	own       string
	inference int
}

// A match is an exchange with those of its requests that were looked for.
type match struct {
	exchange *tape.Exchange
	requests []*analyze.Request
}

var errAmbiguous = errors.New("a second exchange matches")

// run stops at the second match. Generations outrank health checks and the like.
func (s search) run(ctx context.Context) ([]*match, error) {
	var generations, others []*match
	var visiting *tape.Exchange
	var clones cloner
	s.source.Observe = func(r *analyze.Request, x *tape.Exchange) func() {
		kept := clones.of(r, x)
		return func() { visiting = kept }
	}
	err := s.source.Each(ctx, func(r *analyze.Request) error {
		if r.Exchange == s.own && (r.Inference == nil || *r.Inference != s.inference) {
			return nil
		}
		list := &generations
		if r.Dialect == analyze.UnknownDialect {
			list = &others
		}
		if n := len(*list); n > 0 && sameExchange((*list)[n-1].requests[0], r) {
			(*list)[n-1].requests = append((*list)[n-1].requests, r)
		} else if n < 2 {
			*list = append(*list, &match{visiting, []*analyze.Request{r}})
		}
		if len(generations) > 1 {
			return errAmbiguous
		}
		return nil
	}, nil)
	if errors.Is(err, errAmbiguous) {
		err = nil
	}
	if len(generations) == 0 {
		return others, err
	}
	return generations, err
}

func sameExchange(a, b *analyze.Request) bool { return a.File == b.File && a.Index == b.Index }

// A cloner copies a gRPC call once, however many of its inferences match.
type cloner struct{ calls sync.Map }

func (c *cloner) of(r *analyze.Request, x *tape.Exchange) *tape.Exchange {
	if r.Inference == nil {
		return x.Clone()
	}
	clone, _ := c.calls.LoadOrStore(fmt.Sprint(r.Index, " ", r.File), sync.OnceValue(x.Clone))
	return clone.(func() *tape.Exchange)()
}

// nameOf returns the exchange's id, and after "#" which of its inferences this is.
func nameOf(r *analyze.Request) string {
	if r.Inference == nil {
		return r.Exchange
	}
	return fmt.Sprint(r.Exchange, "#", *r.Inference)
}

func notOne(paths []string, id string, matches []*match) error {
	path := printable.Argument(paths[0])
	if len(matches) == 0 {
		return fmt.Errorf("%s: no exchange matches %s; tokentape requests %[1]s lists them", path, cmp.Or(id, "the filters"))
	}
	return fmt.Errorf("%s: more than one exchange matches; pick one from tokentape requests %[1]s, as in: %s", path, ShowCommand(matches[0].requests[0]))
}

func (m *match) decode(options analyze.Options) *Exchange {
	x := &Exchange{exchange: m.exchange}
	streams := (&stream.Reader{Dialect: dialect.Named(options.Dialect)}).Read(m.exchange)
	for _, r := range m.requests {
		g := generation{Request: r, stream: streams[0]}
		if g.Inference != nil {
			g.stream = streams[*g.Inference]
		}
		x.generations = append(x.generations, g)
	}
	return x
}
