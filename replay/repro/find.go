package repro

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
	"github.com/tokentape/tokentape/replay/play"
)

const (
	// confirmations is how often in a row a failure must happen to be believed.
	confirmations = 3
	// maxReshaped is how many exchanges are tried in every shape.
	maxReshaped = 10
	// maxBytewise is the largest body that is tried a byte at a time, at a millisecond each.
	maxBytewise = 4096
)

// A failure is an exchange on which the client fails every time.
type failure struct {
	x *tape.Exchange
	// changes were made to the recording.
	changes []string
	outcome outcome
}

func (s *search) load(at int) (*tape.Exchange, error) {
	x, err := s.shelf.Load(at)
	if err != nil {
		return nil, err
	}
	return play.Prepare(x), nil
}

// checkSetup finds the kinds of response that the client understands.
func (s *search) checkSetup(ctx context.Context) error {
	var first *SetupError
	var kinds, skipped []kind
	for _, item := range s.shelf.Items {
		if k := item.Note.kind; !slices.Contains(kinds, k) {
			kinds = append(kinds, k)
		}
	}
	for _, k := range kinds {
		s.Progress(fmt.Sprint("Checking that the client passes on a harmless ", k))
		o, err := s.tryHarmless(ctx, k)
		switch {
		case err != nil:
			return err
		case !o.asked:
			return &SetupError{"the client made no request to the replay; have it read its SDK's base-URL variable or TOKENTAPE_URL, or pass it {url}", lastLines(o.output)}
		case o.failure == "":
			s.understood[k] = true
			continue
		case first == nil:
			first = &SetupError{fmt.Sprintf("the client %s even on a harmless %v, so the fault is in how it is set up; try it under tokentape replay --match sequence", o.failure, k), lastLines(o.output)}
		}
		skipped = append(skipped, k)
	}
	if len(s.understood) == 0 {
		return first
	}
	for _, k := range skipped {
		s.notef("Every %v was left out, since the client fails even on a harmless one.", k)
	}
	return nil
}

// tryHarmless falls back on recordings, for a client that expects certain content.
func (s *search) tryHarmless(ctx context.Context, k kind) (first outcome, err error) {
	if x := harmlessResponse(k); x != nil {
		if first, err = s.run(ctx, x, harmlessText); err != nil || first.failure == "" || !first.asked {
			return first, err
		}
	}
	recordings := s.pick(func(c card) bool { return c.kind == k })
	for _, at := range recordings[:min(len(recordings), 3)] {
		x, err := s.load(at)
		if err != nil {
			return first, err
		}
		if parsed, err := reshape.Parse(x); err == nil {
			x = parsed.Tidy().Exchange()
		}
		o, err := s.run(ctx, x, s.meant(x))
		if err != nil || o.failure == "" {
			return o, err
		}
		if first.failure == "" {
			first = o
		}
	}
	return first, nil
}

// A trial is one recording with some changes.
type trial struct {
	at      int
	changes []string
}

// plan orders the trials so that a failure that is surely the client's comes first.
func (s *search) plan() (recorded, changed []trial) {
	of := func(h health) []int {
		return s.pick(func(c card) bool { return c.health == h && s.understood[c.kind] })
	}
	healthy := of(sound)
	asRecorded := slices.Concat(healthy, of(broken))
	if s.FailMatch != nil || len(asRecorded) == 0 {
		asRecorded = append(asRecorded, of(refused)...)
	} else if n := len(of(refused)); n > 0 {
		s.notef("Left out %s with an error status or an unfinished recording, where a sound client fails too; --fail-match brings them in.", printable.Count(n, "exchange"))
	}
	for _, at := range asRecorded {
		recorded = append(recorded, trial{at: at})
	}

	var sets [][]string
	for _, name := range reshape.Names(reshape.Shapes) {
		if len(s.Shapes) == 0 || slices.Contains(s.Shapes, name) {
			sets = append(sets, []string{name})
		}
	}
	if len(s.Shapes) == 0 {
		sets = append(sets, []string{"crlf", "split-line-ends"}, []string{"merge", "split"})
	} else {
		sets = append(sets, s.Shapes)
	}
	for _, name := range s.Faults {
		sets = append(sets, []string{name})
	}
	for _, at := range healthy[:min(len(healthy), maxReshaped)] {
		for _, set := range sets {
			changed = append(changed, trial{at, set})
		}
	}
	return recorded, changed
}

func (s *search) find(ctx context.Context) (*failure, error) {
	recorded, changed := s.plan()
	for _, trials := range [][]trial{recorded, changed} {
		limited, cancel := context.WithTimeout(ctx, s.Budget/2)
		found, err := s.tryAll(limited, trials)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			s.notef("Time ran out before everything was tried; raise --budget, or narrow the input with --id, --since or --where.")
		} else if found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

func (s *search) tryAll(ctx context.Context, trials []trial) (*failure, error) {
	for i, t := range trials {
		x, err := s.load(t.at)
		if err != nil {
			return nil, err
		}
		how, count := "as recorded", &s.recorded
		if t.changes != nil {
			how, count = "with "+strings.Join(t.changes, " and "), &s.reshaped
			if x = s.change(x, t); x == nil || s.passed[digest(x)] {
				continue
			}
		}
		s.Progress(fmt.Sprintf("Trying exchange %s %s (%d of %d)", x.ID, how, i+1, len(trials)))
		o, times, err := s.repeat(ctx, x, confirmations)
		switch {
		case err != nil:
			return nil, err
		case times == confirmations:
			return &failure{x, t.changes, o}, nil
		case times > 0:
			s.notef("On exchange %s %s the client %s, but not every time.", x.ID, how, o.failure)
		case o.failure != "":
			s.notef("The client also %s on some streams, with output that --fail-match does not match.", o.failure)
		default:
			*count++
		}
	}
	return nil, nil
}

// change returns nil if the changes cannot be made, or would take too long.
func (s *search) change(x *tape.Exchange, t trial) *tape.Exchange {
	parsed, err := reshape.Parse(x)
	if err != nil || len(s.Shapes) == 0 && slices.Contains(t.changes, "bytes") && len(x.Body()) > maxBytewise {
		return nil
	}
	return parsed.Apply(t.changes, s.Seed+uint64(t.at)).Exchange()
}

// repeat runs the client until it has failed alike limit times, or does
// otherwise. It returns the first outcome and how often that came.
func (s *search) repeat(ctx context.Context, x *tape.Exchange, limit int) (first outcome, times int, err error) {
	meant := s.meant(x)
	for ; times < limit; times++ {
		o, err := s.run(ctx, x, meant)
		if times == 0 {
			first = o
		}
		if err != nil {
			return first, times, err
		}
		if !o.failed() || o.failure != first.failure {
			s.passed[digest(x)] = true
			break
		}
	}
	return first, times, nil
}

func (s *search) meant(x *tape.Exchange) string {
	if !s.ExpectText {
		return ""
	}
	return judge(x).text
}

func digest(x *tape.Exchange) (sum [sha256.Size]byte) {
	hash := sha256.New()
	fmt.Fprintln(hash, x.Response.Status, x.End.Outcome)
	for _, c := range x.Chunks {
		fmt.Fprintf(hash, "%d:%s", len(c.Data), c.Data)
	}
	hash.Sum(sum[:0])
	return sum
}

func (s *search) describePasses() string {
	return fmt.Sprintf("No failure was reproduced. The client passed on %s as recorded and on %s.",
		printable.Count(s.recorded, "exchange"), printable.Count(s.reshaped, "re-shaping"))
}
