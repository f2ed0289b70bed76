package run

import (
	"context"
	"iter"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
)

// Exchanges is for commands that copy or serve exchanges. It yields the whole
// ones that the filter keeps, in input order, each valid until the next.
func (s Source) Exchanges(ctx context.Context) iter.Seq2[input.Entry, error] {
	if s.Filter.IsZero() {
		return input.Read(ctx, s.Paths, s.Input)
	}
	return func(yield func(input.Entry, error) bool) {
		s, release := s.Shared()
		defer release()
		if _, err := s.Keep(ctx); err != nil {
			yield(input.Entry{}, err)
			return
		}
		newWorker := func() func(input.Entry) input.Entry {
			keeps, _ := s.Keep(ctx)
			return func(e input.Entry) input.Entry {
				if !keeps(e) {
					return input.Entry{}
				}
				e.Exchange = e.Exchange.Clone()
				return e
			}
		}
		anyKept := false
		for e, err := range input.Map(ctx, s.Paths, s.Filter.Hint(s.Input), input.Mapper[input.Entry]{NewWorker: newWorker}) {
			if err == nil && e.Exchange == nil {
				continue
			}
			anyKept = true
			if !yield(e, err) {
				return
			}
		}
		s.linker.report(s.Input.Notify)
		s.noteMatches(anyKept)
	}
}

// Keep returns the filter as a test of whole exchanges, for one goroutine. The source must be [Source.Shared].
func (s Source) Keep(ctx context.Context) (func(input.Entry) bool, error) {
	if _, err := analyze.New(s.Analyze); err != nil {
		return nil, err
	}
	s = s.withNamedFields()
	analyzer := s.newAnalyzer()
	return func(e input.Entry) bool {
		var requests []*analyze.Request
		if s.Filter.NeedsRequests() && !s.Filter.RulesOut(e.Exchange) {
			for _, g := range decode(analyzer, e) {
				s.addContext(ctx, g, true)
				requests = append(requests, g.Request)
			}
		}
		return s.Filter.IsZero() || s.Filter.Keeps(e.Exchange, requests)
	}, nil
}
