// Package run analyses the paths on a command line, on all cores. It is shared
// between tokentape's folders and is not API.
package run

import (
	"cmp"
	"context"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/filter"
	"github.com/tokentape/tokentape/analyze/table"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Source is what to read and how to analyse it.
type Source struct {
	Paths   []string
	Input   input.Options
	Analyze analyze.Options
	Filter  filter.Filter
	// Skip applies to what the filter chooses.
	Skip Skip
	// Start, if set, receives the start of the first request, skipped or not, before any is visited.
	Start *time.Time
	// NeedsBytes refuses tables of requests, which are otherwise read like tapes.
	NeedsBytes bool
	// Observe, if set, is called on a worker with each request and its exchange,
	// which is valid only then. The function that it returns is called in input
	// order, if and when the request is visited.
	Observe func(*analyze.Request, *tape.Exchange) (visited func())
}

// analysis is what one exchange gave.
type analysis struct {
	requests []analyze.Request
	losses   []tape.Loss
	visited  []func() // for each request, if they are observed
}

// Each calls visit with every request, in input order, and lost, if it is not nil, with every loss.
func (s Source) Each(ctx context.Context, visit func(*analyze.Request) error, lost func(tape.Loss)) error {
	warmUp, release, err := s.survey(ctx)
	defer release()
	if err != nil {
		return err
	}
	judge := mismatchJudge{visit: visit, withEvidence: s.Analyze.Evidence, tallies: map[tallyKey]*tally{}}
	return cmp.Or(s.each(ctx, warmUp, judge.add, lost), judge.release(0))
}

func (s Source) each(ctx context.Context, warmUp place, take func(turn) error, lost func(tape.Loss)) error {
	if _, err := analyze.New(s.Analyze); err != nil {
		return err
	}
	var places numbering
	s.Input.Tables = s.openTable
	for a, err := range input.Map(ctx, s.Paths, s.Filter.Hint(s.Input), s.newWorker) {
		err = cmp.Or(err, s.Analyze.Tokenizers.Err())
		for i := 0; err == nil && i < len(a.requests); i++ {
			if places.next(&a.requests[i]).compare(warmUp) <= 0 {
				continue
			}
			next := turn{request: &a.requests[i]}
			if a.visited != nil {
				next.visited = a.visited[i]
			}
			err = take(next)
		}
		if err != nil {
			return err
		}
		for i := 0; lost != nil && i < len(a.losses); i++ {
			lost(a.losses[i])
		}
	}
	s.noteMatches(places > 0)
	return nil
}

func (s Source) newWorker() func(input.Entry) analysis {
	requestsOf := s.newAnalyzer()
	return func(e input.Entry) (a analysis) {
		x := e.Exchange
		if row, ok := e.Row.(*table.Row); ok {
			a, x = s.fromRow(row)
		} else if !s.Filter.RulesOut(x) {
			a.requests = s.Filter.Choose(x, requestsOf(e))
		}
		for i := range a.requests {
			if !s.Analyze.Text {
				a.requests[i].Content = nil // it was only for the filter
			}
			if s.Observe != nil {
				a.visited = append(a.visited, s.Observe(&a.requests[i], x))
			}
		}
		if len(a.requests) > 0 || x.OnlyLoss() && s.Filter.KeepsLoss(x) {
			a.losses = append(a.losses, x.Losses...)
		}
		return a
	}
}

// newAnalyzer returns a function for one goroutine. The options must have been checked.
func (s Source) newAnalyzer() func(input.Entry) []analyze.Request {
	s.Analyze.Text = s.Analyze.Text || s.Filter.NeedsContent()
	analyzer, _ := analyze.New(s.Analyze)
	return func(e input.Entry) []analyze.Request {
		requests := analyzer.Requests(e.Exchange)
		for i := range requests {
			requests[i].File, requests[i].Index = e.File, e.Index
		}
		return requests
	}
}

// noteMatches says so if the filters left nothing, which empty output would not explain.
func (s Source) noteMatches(found bool) {
	if !found && !s.Filter.IsZero() && s.Input.Notify != nil {
		s.Input.Notify(input.Notice{Text: "nothing matches the filters"})
	}
}
