package repro

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	trial
	outcome outcome
}

func (s *search) load(at int) (*tape.Exchange, error) {
	x, err := s.shelf.Load(at)
	if err != nil {
		return nil, err
	}
	return play.Prepare(x), nil
}

// A trial is one recording with some changes.
type trial struct {
	at      int
	changes []string
}

// plan orders the trials so that a failure that is surely the client's comes first.
// Where the server failed, a sound client may fail too, so those come last.
func (s *search) plan() (recorded, changed, failed []trial) {
	of := func(h health) []int {
		return s.pick(func(p profile) bool { return p.health == h && s.baselines[p.kind] != nil })
	}
	healthy := of(sound)
	unhealthy := of(broken)
	if s.FailMatch != nil || len(healthy)+len(unhealthy) == 0 {
		unhealthy = append(unhealthy, of(refused)...)
	} else if n := len(of(refused)); n > 0 {
		s.notef("Left out %s with an error status or an unfinished recording, where a sound client fails too; --fail-match brings them in.", printable.Count(n, "exchange"))
	}
	for _, at := range healthy {
		recorded = append(recorded, trial{at: at})
	}
	for _, at := range unhealthy {
		failed = append(failed, trial{at: at})
	}

	var sets [][]string
	for _, name := range reshape.ShapeNames() {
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
	return recorded, changed, failed
}

func (s *search) find(ctx context.Context) (*failure, error) {
	recorded, changed, failed := s.plan()
	phases := slices.DeleteFunc([][]trial{recorded, changed, failed}, func(trials []trial) bool { return len(trials) == 0 })
	for _, trials := range phases {
		limited, cancel := context.WithTimeout(ctx, s.Budget/time.Duration(len(phases)))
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
		how := "as recorded"
		passes := &s.passedRecorded
		if t.changes != nil {
			how = "with " + strings.Join(t.changes, " and ")
			passes = &s.passedReshaped
			x = s.change(x, t)
			if x == nil || s.cleared[digest(x)] {
				continue
			}
		}
		s.Progress(fmt.Sprintf("Trying exchange %s %s (%d of %d)", x.ID, how, i+1, len(trials)))
		o, times, err := s.repeat(ctx, x, confirmations)
		switch {
		case err != nil:
			return nil, err
		case times == confirmations:
			return &failure{x: x, trial: t, outcome: o}, nil
		case times > 0:
			s.notef("On exchange %s %s the client %s, but not every time.", x.ID, how, o.failure)
		case o.failure != "":
			s.notef("The client also %s on some streams, with output that --fail-match does not match.", o.failure)
		default:
			*passes++
		}
	}
	return nil, nil
}

// change returns nil if the changes cannot be made, or would take too long.
func (s *search) change(x *tape.Exchange, t trial) *tape.Exchange {
	if len(s.Shapes) == 0 && slices.Contains(t.changes, "bytes") && len(x.Body()) > maxBytewise {
		return nil
	}
	changed, err := reshape.Apply(x, t.changes, s.Seed+uint64(t.at))
	if err != nil {
		s.notef("Exchange %s was not tried with %s: %v.", x.ID, strings.Join(t.changes, " and "), err)
	}
	return changed
}

// repeat runs the client up to limit times, while it fails in the same way. It
// returns the first outcome, and how often in a row the client failed like that.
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
			s.cleared[digest(x)] = true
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
		printable.Count(s.passedRecorded, "exchange"), printable.Count(s.passedReshaped, "re-shaping"))
}
