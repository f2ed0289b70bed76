package run

import (
	"context"
	"iter"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
)

// Exchanges yields the whole exchanges that the filter keeps, in input order, each valid until the next.
func (s Source) Exchanges(ctx context.Context) iter.Seq2[input.Entry, error] {
	if s.Filter.IsZero() {
		return input.Read(ctx, s.Paths, s.Input)
	}
	newWorker := func() func(input.Entry) input.Entry {
		keep, _ := s.Keep()
		return func(e input.Entry) input.Entry {
			if !keep(e) {
				return input.Entry{}
			}
			e.Exchange = e.Exchange.Clone()
			return e
		}
	}
	return func(yield func(input.Entry, error) bool) {
		if _, err := s.Keep(); err != nil {
			yield(input.Entry{}, err)
			return
		}
		found := false
		for e, err := range input.Map(ctx, s.Paths, s.Filter.Hint(s.Input), newWorker) {
			if err != nil || e.Exchange != nil {
				if found = true; !yield(e, err) {
					return
				}
			}
		}
		s.noteMatches(found)
	}
}

// Keep returns the filter as a test of whole exchanges, for one goroutine.
func (s Source) Keep() (func(input.Entry) bool, error) {
	if _, err := analyze.New(s.Analyze); err != nil {
		return nil, err
	}
	requestsOf := s.newAnalyzer()
	return func(e input.Entry) bool {
		var requests []analyze.Request
		if s.Filter.NeedsRequests() && !s.Filter.RulesOut(e.Exchange) {
			requests = requestsOf(e)
		}
		return s.Filter.IsZero() || s.Filter.Keeps(e.Exchange, requests)
	}, nil
}
