package repro

import (
	"context"
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// checkSetup finds the kinds of response that the client understands.
func (s *search) checkSetup(ctx context.Context) error {
	var kinds []kind
	for _, item := range s.shelf.Items {
		if k := item.Note.kind; !slices.Contains(kinds, k) {
			kinds = append(kinds, k)
		}
	}
	var firstProblem *SetupError
	for _, k := range kinds {
		s.Progress(fmt.Sprint("Checking that the client passes on a harmless ", k))
		o, err := s.findBaseline(ctx, k)
		switch {
		case err != nil:
			return err
		case !o.asked:
			const problem = "the client made no request to the replay; have it read its SDK's base-URL variable or TOKENTAPE_URL, or pass it {url}"
			return &SetupError{problem, lastLines(o.output)}
		case o.failure == "":
			continue
		case k.isSocket:
			s.notef("The client passed on no recorded %v, and no harmless one can be made up, so check that it is set up rightly.", k)
			continue
		case firstProblem == nil:
			const problem = "the client %s even on a harmless %v, so the fault is in how it is set up; try it under tokentape replay --match sequence"
			firstProblem = &SetupError{fmt.Sprintf(problem, o.failure, k), lastLines(o.output)}
		}
		s.notef("Every %v was left out, since the client fails even on a harmless one.", k)
	}
	if len(s.baselines) == 0 {
		return firstProblem
	}
	return nil
}

// findBaseline runs the client on harmless responses until it passes on one. It
// returns that outcome, or else the first.
func (s *search) findBaseline(ctx context.Context, k kind) (outcome, error) {
	candidates, err := s.harmlessCandidates(k)
	if err != nil {
		return outcome{}, err
	}
	var first outcome
	for i, x := range candidates {
		o, err := s.run(ctx, x, s.meant(x))
		if err != nil || !o.asked {
			return o, err
		}
		if o.failure == "" {
			s.baselines[k] = x
			return o, nil
		}
		if i == 0 {
			first = o
		}
	}
	if k.isSocket { // it is tried all the same, since a single recording is all that many users have
		s.baselines[k] = candidates[0]
	}
	return first, nil
}

// harmlessCandidates are the built-in response and, for a client that expects
// certain content, a few recordings with one event in each read.
func (s *search) harmlessCandidates(k kind) (candidates []*tape.Exchange, err error) {
	if x := harmlessResponse(k); x != nil {
		candidates = append(candidates, x)
	}
	const maxRecordings = 3
	recordings := s.pick(func(p profile) bool { return p.kind == k })
	for _, at := range recordings[:min(len(recordings), maxRecordings)] {
		x, err := s.load(at)
		if err != nil {
			return nil, err
		}
		if response, err := reshape.Parse(x); err == nil {
			x = response.Tidy().Exchange()
		}
		candidates = append(candidates, x)
	}
	return candidates, nil
}
