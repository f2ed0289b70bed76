package repro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// A shrinker holds the smallest stream so far on which the client fails in the same way.
type shrinker struct {
	*search
	ctx     context.Context
	best    reshape.Stream
	outcome outcome
	// found is the verdict on the whole stream. Shrinking may add no fault to it.
	found verdict
	// sure is how often a smaller stream must fail to be taken.
	sure int
	err  error
}

// reduce shrinks a failure and explains it. If it is stopped, the result is the smallest so far.
func (s *search) reduce(ctx context.Context, found *failure) (*Result, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Budget)
	defer cancel()
	k := &shrinker{search: s, ctx: ctx, outcome: found.outcome, found: judge(found.x), sure: 1}
	whole, err := reshape.Parse(found.x)
	x, trigger := found.x, "it gets the response exactly as recorded"
	if err == nil && k.shrinkFrom(whole) {
		x, trigger = k.render(k.best), k.explain()
	} else if k.err == nil {
		s.notef("It could not be shrunk: taken apart and put together again, uncompressed, the response no longer fails every time.")
	}
	if errors.Is(k.err, context.DeadlineExceeded) || errors.Is(k.err, context.Canceled) {
		s.notef("Shrinking was stopped early, so a smaller stream may fail too; --budget gives it longer.")
	} else if k.err != nil {
		return nil, k.err
	}
	if judge(x).failed {
		s.notef("The server failed in this exchange, so the client may be right to fail too; --fail-match tells failures apart.")
	}

	source := "exchange " + printable.Line(found.x.ID) + " as recorded"
	if found.changes != nil {
		source = fmt.Sprintf("exchange %s with %s", printable.Line(found.x.ID), strings.Join(found.changes, " and "))
	}
	size := fmt.Sprintf("Shrunk from %s to %s in %s", printable.Count(len(whole.Events), "event"), k.size(), printable.Count(len(x.Chunks), "read"))
	if x == found.x {
		size = "Found"
	}
	return &Result{
		Tape:    s.fixture(x),
		Summary: fmt.Sprintf("The client %s when %s.", found.outcome.failure, trigger),
		Output:  lastLines(k.outcome.output),
		Notes:   append([]string{fmt.Sprintf("%s, after %s; the source is %s.", size, printable.Count(s.runs, "run"), source)}, s.notes...),
	}, nil
}

// shrinkFrom reports whether it reached a stream that fails reliably. If a
// chance failure led it astray, it starts again and asks for more proof.
func (k *shrinker) shrinkFrom(whole reshape.Stream) bool {
	if !k.try(whole) {
		return false
	}
	for _, k.sure = range []int{1, confirmations} {
		k.best = whole
		for before := -1; before != weight(k.best); {
			before = weight(k.best)
			k.dropEvents(func(s reshape.Stream, _ []reshape.Meaning, keep func(int) bool) reshape.Stream { return s.Only(keep) })
			k.dropEvents(reshape.Stream.Fuse)
			k.dropBoundaries()
		}
		if k.sure = confirmations; k.fails(k.best) || k.err != nil {
			return true
		}
	}
	return false
}

func weight(s reshape.Stream) int { return len(s.Events) + len(oddBoundaries(s)) }

// try takes a stream as the best so far, if it fails and has no fault of its own.
func (k *shrinker) try(s reshape.Stream) bool {
	x := k.render(s)
	if k.err != nil || len(s.Events) == 0 && len(k.best.Events) > 0 || k.passed[digest(x)] || judge(x).addsFaultTo(k.found) {
		return false
	}
	o, fails := k.test(s)
	if fails {
		k.best, k.outcome = s, o
		k.Progress(fmt.Sprintf("Still fails with %s in %s", printable.Count(len(s.Events), "event"), printable.Count(len(x.Chunks), "read")))
	}
	return fails
}

func (k *shrinker) fails(s reshape.Stream) bool {
	_, fails := k.test(s)
	return fails
}

func (k *shrinker) test(s reshape.Stream) (o outcome, fails bool) {
	if k.err != nil {
		return o, false
	}
	var times int
	o, times, k.err = k.repeat(k.ctx, k.render(s), k.sure)
	return o, times == k.sure && o.failure == k.outcome.failure
}

// dropEvents leaves alone the events that open and close a stream's parts.
func (k *shrinker) dropEvents(drop func(s reshape.Stream, meanings []reshape.Meaning, keep func(int) bool) reshape.Stream) {
	from := k.best
	meanings := from.Meanings()
	isFixed := func(i int) bool { return meanings[i].Role == reshape.Frame || meanings[i].Role == reshape.Closing }
	var loose []int
	for i := range from.Events {
		if !isFixed(i) {
			loose = append(loose, i)
		}
	}
	minimize(loose, func(kept []int) bool {
		return k.try(drop(from, meanings, func(i int) bool {
			_, isKept := slices.BinarySearch(kept, i)
			return isKept || isFixed(i)
		}))
	})
}

// A boundary is a read that ends inside an event or, if at is 0, one that does not end with it.
type boundary struct{ event, at int }

func oddBoundaries(s reshape.Stream) (odd []boundary) {
	for i, e := range s.Events {
		for _, at := range e.Splits {
			odd = append(odd, boundary{i, at})
		}
		if e.Merged && i < len(s.Events)-1 {
			odd = append(odd, boundary{event: i})
		}
	}
	return odd
}

func (k *shrinker) dropBoundaries() {
	from := k.best
	minimize(oddBoundaries(from), func(kept []boundary) bool {
		s := from.Tidy()
		for _, b := range kept {
			if e := &s.Events[b.event]; b.at == 0 {
				e.Merged = true
			} else {
				e.Splits = append(e.Splits, b.at)
			}
		}
		return k.try(s)
	})
}

// render keeps the recorded times only if they are played. Otherwise it spaces
// the reads widely, so that they hold under any replay.
func (k *shrinker) render(s reshape.Stream) *tape.Exchange {
	x := s.Exchange()
	x.Request.Fidelity = tape.Rebuilt
	if k.Speed > 0 || len(x.RequestChunks) > 1 && x.Request.Protocol == "HTTP/2.0" {
		return x
	}
	x.Request.Data, x.RequestChunks = x.RequestBody(), nil
	step := 2 * gapFor(x)
	x.Request.Offset, x.Response.Offset = tape.At(0), tape.At(0)
	for i := range x.Chunks {
		x.Chunks[i].Offset = tape.At(step * time.Duration(i+1))
	}
	x.End.Offset, x.End.Sent, x.End.Blocked = tape.At(step*time.Duration(len(x.Chunks))), tape.Offset{}, nil
	return x
}
