// Package repro finds the stream that breaks a client, and shrinks it. It is
// shared between tokentape's folders and is not API.
package repro

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
	"github.com/tokentape/tokentape/replay/play"
)

// Options describe the client, and bound the search.
type Options struct {
	// Command returns the client's arguments and extra variables, for a server at url.
	Command func(url string) (command, environment []string)
	// ExpectText makes it a failure to print anything but the meant text.
	ExpectText bool
	// FailMatch, if set, must match the output of a failure for it to count.
	FailMatch *regexp.Regexp
	// Timeout is for one run, on top of the stream's own time.
	Timeout time.Duration
	// Budget is for the search, again for shrinking, and again for naming the trigger.
	Budget time.Duration
	Speed  float64
	// Shapes, if set, are the only re-shapings to try. Faults are tried after them.
	Shapes, Faults []string
	Seed           uint64
	// Progress hears of each step, in a line.
	Progress func(string)
}

// A Result is what the search came to.
type Result struct {
	// Tape reproduces the failure. It is empty if none was found.
	Tape []*tape.Exchange
	// Summary says what triggers the failure, or what the client passed.
	Summary string
	// Output is the end of what the client printed when it failed.
	Output string
	// Notes qualify the summary.
	Notes []string
}

// A SetupError is a client's failure on a response with nothing to trip over.
type SetupError struct {
	problem string
	// Output is the end of what the client printed.
	Output string
}

func (e *SetupError) Error() string { return e.problem }

type search struct {
	Options
	shelf *play.Shelf[profile]
	// sideCalls are by route.
	sideCalls map[string]*sideCall
	// signatures are the combinations of kind, status and findings seen so far.
	signatures map[string]bool
	// baselines hold, for each kind that the client understands, a response on which it passed.
	baselines map[kind]*tape.Exchange
	// cleared are the digests of responses on which it did not fail every time, so that none is tried twice.
	cleared map[[sha256.Size]byte]bool

	runs int
	// passedRecorded and passedReshaped count the responses on which the client passed.
	passedRecorded, passedReshaped int
	notes                          []string
}

// Run searches the exchanges for one that the client fails on.
func Run(ctx context.Context, exchanges iter.Seq2[*tape.Exchange, error], options Options) (*Result, error) {
	if err := reshape.CheckNames(options.Shapes, options.Faults); err != nil {
		return nil, err
	}
	if options.Speed < 0 || math.IsNaN(options.Speed) || options.Timeout <= 0 || options.Budget <= 0 {
		return nil, errors.New("the time-out and the budget must be above 0, and the speed not below")
	}
	s := &search{
		Options:    options,
		sideCalls:  map[string]*sideCall{},
		signatures: map[string]bool{},
		baselines:  map[kind]*tape.Exchange{},
		cleared:    map[[sha256.Size]byte]bool{},
	}
	var err error
	s.shelf, err = play.FillShelf(exchanges, s.catalog)
	if err != nil {
		return nil, err
	}
	defer s.shelf.Close()
	if len(s.shelf.Items) == 0 {
		return nil, errors.New("there is no generation to try; check the filters, and that the input holds bytes and not only timings")
	}
	if err := s.checkSetup(ctx); err != nil {
		return nil, err
	}

	found, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return &Result{Summary: s.describePasses(), Notes: s.notes}, nil
	}
	return s.reduce(ctx, found)
}

func (s *search) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// fixture returns x as a tape that answers any request, after the side calls that the client made.
func (s *search) fixture(x *tape.Exchange) (all []*tape.Exchange) {
	for _, route := range slices.Sorted(maps.Keys(s.sideCalls)) {
		if side := s.sideCalls[route]; side.used.Load() {
			all = append(all, side.x)
		}
	}
	x = x.Clone()
	if x.Request.Labels == nil {
		x.Request.Labels = map[string]string{}
	}
	x.Request.Labels[play.MatchLabel] = "sequence"
	all = append(all, x)
	for _, x := range all {
		redact.Exchange(x)
	}
	return all
}
