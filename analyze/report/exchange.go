package report

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// An Exchange is one exchange, decoded in full to be shown.
type Exchange struct {
	exchange *tape.Exchange
	// generations are those that were asked for: on a gRPC stream, perhaps one of many.
	generations []generation
	// differences are what changed, for those of them that had a cache break.
	differences map[*analyze.Request]conversation.Difference
}

type generation struct {
	*analyze.Request
	stream *stream.Stream
}

// Find returns the one exchange that passes the source's filter and has the id:
// its own, its response's or a request-id header's. The id may be empty. A source that needs
// conversations must be shared, since the turn before a cache break is read again.
func Find(ctx context.Context, source run.Source, id string) (*Exchange, error) {
	x, err := findOne(ctx, source, id)
	if err != nil {
		return nil, err
	}
	var requests []*analyze.Request
	for _, g := range x.generations {
		requests = append(requests, g.Request)
	}
	x.differences, err = findDifferences(ctx, source, requests)
	return x, err
}

func findOne(ctx context.Context, source run.Source, id string) (*Exchange, error) {
	s := newSearch(source, id)
	var matches []*Exchange
	var notices []input.Notice
	var err error
	// Exchanges' own ids are in bloom filters, so look for one of those first.
	if id != "" && !slices.Contains(source.Paths, "-") {
		narrowed := s
		narrowed.source.Input.ID = cmp.Or(s.exchangeID, s.id)
		matches, notices, err = narrowed.run(ctx)
	}
	if len(matches) == 0 {
		matches, notices, err = s.run(ctx)
	}
	for _, n := range notices {
		// The error below says better that nothing matches.
		if source.Input.Notify != nil && (n.Incomplete || len(matches) > 0) {
			source.Input.Notify(n)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(matches) != 1 {
		return nil, notOneMatch(source, id, matches)
	}
	return matches[0], nil
}

type search struct {
	source run.Source
	id     string
	// exchangeID and inference are set if the id names one inference of an exchange.
	exchangeID string
	inference  int
	// file is set if the id is FILE:ID, as a conversation's name may be.
	file string
}

var inferenceName = regexp.MustCompile(`^(.+)#(\d{1,9})$`)

func newSearch(source run.Source, id string) search {
	s := search{source: source}
	s.source.Analyze.Text = true
	s.source.Analyze.Evidence = true
	s.source.NeedsBytes = true
	if id == "" {
		return s
	}
	if colon := strings.LastIndexByte(id, ':'); colon >= 0 && isInside(id[:colon], source.Paths[0]) {
		s.file = id[:colon]
		id = id[colon+1:]
	}
	s.id = id
	s.source.Filter.IDs = []string{id}
	if parts := inferenceName.FindStringSubmatch(id); parts != nil {
		s.exchangeID = parts[1]
		s.inference, _ = strconv.Atoi(parts[2])
		s.source.Filter.IDs = []string{id, s.exchangeID}
	}
	return s
}

// isInside reports whether a file's name is one that reading the path could give.
func isInside(file, path string) bool {
	relative, err := filepath.Rel(path, file)
	return err == nil && filepath.IsLocal(relative) && filepath.Ext(file) != ""
}

// run stops at the second match. Generations outrank health checks and the like.
func (s search) run(ctx context.Context) (matches []*Exchange, notices []input.Notice, err error) {
	s.source.Input.Notify = func(n input.Notice) { notices = append(notices, n) }
	var others []*Exchange
	for item, err := range run.Map(ctx, s.source, analyze.Generation.Clone) {
		if err != nil {
			return matches, notices, err
		}
		if item.Request == nil || s.isOtherInference(item.Request) || s.file != "" && item.Request.File != s.file {
			continue
		}
		g := generation{item.Request, stream.Of(item.Kept)}
		if g.Dialect == analyze.UnknownDialect {
			others = addMatch(others, g)
			continue
		}
		matches = addMatch(matches, g)
		if len(matches) > 1 {
			break
		}
	}
	if len(matches) == 0 {
		return others, notices, nil
	}
	return matches, notices, nil
}

func (s search) isOtherInference(r *analyze.Request) bool {
	return r.Exchange == s.exchangeID && (r.Inference == nil || *r.Inference != s.inference)
}

// addMatch joins the inferences of one exchange. Two exchanges are enough to know that the id is ambiguous.
func addMatch(matches []*Exchange, g generation) []*Exchange {
	if len(matches) > 0 {
		last := matches[len(matches)-1]
		if last.exchange == g.stream.Exchange {
			last.generations = append(last.generations, g)
			return matches
		}
	}
	if len(matches) == 2 {
		return matches
	}
	return append(matches, &Exchange{exchange: g.stream.Exchange, generations: []generation{g}})
}

func notOneMatch(source run.Source, id string, matches []*Exchange) error {
	path := printable.Argument(source.Paths[0])
	if len(matches) == 0 {
		return fmt.Errorf("%s: no exchange matches %s; tokentape requests %[1]s lists them", path, cmp.Or(id, "the filters"))
	}
	example := source.Suggester().Show(matches[0].generations[0].Request)
	return fmt.Errorf("%s: more than one exchange matches; pick one from tokentape requests %[1]s, as in: %s", path, example)
}
