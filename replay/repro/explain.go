package repro

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// reduce shrinks a failure and explains it. If it is stopped, the result is the smallest so far.
func (s *search) reduce(ctx context.Context, found *failure) (*Result, error) {
	limited, cancel := context.WithTimeout(ctx, s.Budget)
	defer cancel()
	k := &shrinker{search: s, ctx: limited, outcome: found.outcome, original: judge(found.x)}
	whole, err := reshape.Parse(found.x)
	isShrunk := err == nil && k.shrinkFrom(whole)
	switch {
	case wasStopped(k.err):
		s.notef("Shrinking was stopped early, so a smaller stream may fail too; --budget gives it longer.")
	case k.err != nil:
		return nil, k.err
	case !isShrunk:
		s.notef("It could not be shrunk: taken apart and put together again, uncompressed, the response no longer fails every time.")
	}

	x := found.x
	size := "Found"
	trigger := ""
	if isShrunk {
		x = s.render(k.best)
		size = fmt.Sprintf("Shrunk from %s to %s in %s", printable.Count(len(whole.Events), "event"), describeSize(k.best), printable.Count(len(x.Chunks), "read"))
		trigger, err = s.findTrigger(ctx, x, found)
		if wasStopped(err) {
			s.notef("The search for the trigger was stopped early.")
		} else if err != nil {
			return nil, err
		}
	}
	summary := fmt.Sprintf("The client %s when %s.", found.outcome.failure, trigger)
	if trigger == "" {
		summary = fmt.Sprintf("The client %s on this response. No trigger was found whose removal makes it pass.", found.outcome.failure)
	}
	if judge(x).failed {
		s.notef("The server failed in this exchange, so the client may be right to fail too; --fail-match tells failures apart.")
	}
	origin := fmt.Sprintf("%s, after %s; the source is %s.", size, printable.Count(s.runs, "run"), found.source())
	return &Result{Tape: s.fixture(x), Summary: summary, Output: lastLines(k.outcome.output), Notes: append([]string{origin}, s.notes...)}, nil
}

func wasStopped(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

func (f *failure) source() string {
	how := "as recorded"
	if f.changes != nil {
		how = "with " + strings.Join(f.changes, " and ")
	}
	return "exchange " + printable.Line(f.x.ID) + " " + how
}

// describeSize counts the events, and among them those that the stream cannot do without.
func describeSize(r reshape.Response) string {
	structural := 0
	for _, e := range r.Events {
		if e.Role.IsStructural() {
			structural++
		}
	}
	if structural == 0 {
		return fmt.Sprint(len(r.Events))
	}
	return fmt.Sprintf("%d (%d of them framing or ending it)", len(r.Events), structural)
}

// maxSuspects bounds the runs that naming a trigger may take.
const maxSuspects = 100

// findTrigger returns the first suspect without which the client passes, or "".
func (s *search) findTrigger(ctx context.Context, x *tape.Exchange, found *failure) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Budget)
	defer cancel()
	failing := evidence{verdict: judge(x)}
	var err error
	failing.Response, err = reshape.Parse(x)
	if err != nil {
		return "", err
	}
	failing.baseline, err = reshape.Parse(s.baselines[s.shelf.Items[found.at].Note.kind])
	if err != nil {
		return "", err
	}

	tried := map[[sha256.Size]byte]bool{digest(x): true}
	for suspect := range failing.suspects() {
		without := s.render(suspect.without)
		if tried[digest(without)] {
			continue
		}
		if len(tried) > maxSuspects {
			break
		}
		tried[digest(without)] = true
		s.Progress("Checking whether it fails because " + suspect.trigger)
		o, err := s.run(ctx, without, s.meant(without))
		if err != nil {
			return "", err
		}
		if o.failure == "" {
			s.noteFault(failing.verdict, judge(without))
			return suspect.trigger, nil
		}
	}
	return "", nil
}

// noteFault tells of a finding that went with the trigger.
func (s *search) noteFault(with, without verdict) {
	if gone := with.faultsNotIn(without); len(gone) > 0 {
		s.notef("Without that, the finding %s goes too (%s).", gone[0].Check, strings.TrimSuffix(gone[0].Message, "."))
	}
}
