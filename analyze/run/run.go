// Package run analyses the paths on a command line, on all cores. It is shared
// between tokentape's folders and is not API.
package run

import (
	"context"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Source is what to read and how to analyse it.
type Source struct {
	Paths   []string
	Input   input.Options
	Analyze analyze.Options
}

// analysis is what one exchange gave.
type analysis struct {
	requests []analyze.Request
	losses   []tape.Loss
}

// Each calls visit with every request, in input order, and lost, if it is not nil, with every loss.
func (s Source) Each(ctx context.Context, visit func(*analyze.Request) error, lost func(tape.Loss)) error {
	if _, err := analyze.New(s.Analyze); err != nil {
		return err
	}
	for a, err := range input.Map(ctx, s.Paths, s.Input, s.newWorker) {
		for i := 0; err == nil && i < len(a.requests); i++ {
			err = visit(&a.requests[i])
		}
		if err != nil {
			return err
		}
		for i := 0; lost != nil && i < len(a.losses); i++ {
			lost(a.losses[i])
		}
	}
	return nil
}

func (s Source) newWorker() func(input.Entry) analysis {
	analyzer, _ := analyze.New(s.Analyze) // Each has checked the options
	return func(e input.Entry) analysis {
		requests := analyzer.Requests(e.Exchange)
		for i := range requests {
			requests[i].File, requests[i].Index = e.File, e.Index
		}
		return analysis{requests, slices.Clone(e.Exchange.Losses)}
	}
}
