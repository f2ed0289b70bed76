package repro

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/reshape"
)

// A shrinker holds the smallest response so far on which the client fails in the same way.
type shrinker struct {
	*search
	ctx     context.Context
	best    reshape.Response
	outcome outcome
	// original is the verdict on the whole response. Shrinking may not make it worse.
	original verdict
	// failuresNeeded is how often in a row a smaller response must fail to be taken.
	failuresNeeded int
	// err is what stopped the shrinking early.
	err error
}

// shrinkFrom reports whether it reached a response that fails reliably. If a
// chance failure led it astray, it starts again and asks for more proof.
func (k *shrinker) shrinkFrom(whole reshape.Response) bool {
	k.failuresNeeded = 1
	if !k.try(whole) {
		return false
	}
	for _, needed := range []int{1, confirmations} {
		k.failuresNeeded = needed
		k.best = whole
		k.shrink()
		_, isReliable := k.fails(k.best, confirmations)
		if isReliable || k.err != nil {
			return true
		}
	}
	return false
}

// shrink goes on until no step makes the response smaller.
func (k *shrinker) shrink() {
	for {
		before := weight(k.best)
		k.dropCalls()
		k.dropEvents(reshape.Response.Only)
		k.dropEvents(reshape.Response.Fuse)
		k.dropBoundaries()
		if weight(k.best) == before {
			return
		}
	}
}

func weight(r reshape.Response) int { return len(r.Events) + len(oddBoundaries(r)) }

// try takes a response as the best so far, if it fails and has no fault of its own.
func (k *shrinker) try(r reshape.Response) bool {
	x := k.render(r)
	lostAllEvents := len(r.Events) == 0 && len(k.best.Events) > 0
	if k.err != nil || lostAllEvents || k.cleared[digest(x)] || judge(x).isWorseThan(k.original) {
		return false
	}
	o, fails := k.fails(r, k.failuresNeeded)
	if fails {
		k.best = r
		k.outcome = o
		k.Progress(fmt.Sprintf("Still fails with %s in %s", printable.Count(len(r.Events), "event"), printable.Count(len(x.Chunks), "read")))
	}
	return fails
}

// fails reports whether the client fails that many times in a row, as it did at first.
func (k *shrinker) fails(r reshape.Response, times int) (outcome, bool) {
	if k.err != nil {
		return outcome{}, false
	}
	o, failures, err := k.repeat(k.ctx, k.render(r), times)
	k.err = err
	return o, failures == times && o.failure == k.outcome.failure
}

// dropCalls takes tool calls off the end, so that the others keep their indexes.
func (k *shrinker) dropCalls() {
	for len(k.best.Calls) > 0 {
		smaller := withoutLastCall(k.best)
		if len(smaller.Events) == len(k.best.Events) || !k.try(smaller) {
			return
		}
	}
}

func withoutLastCall(r reshape.Response) reshape.Response {
	last := r.Calls[len(r.Calls)-1].Channel
	return r.Without(func(c dialect.Channel) bool { return c == last })
}

// dropEvents leaves alone the events that open and close a stream's parts.
func (k *shrinker) dropEvents(drop func(r reshape.Response, keep func(int) bool) reshape.Response) {
	from := k.best
	var droppable []int
	for i, e := range from.Events {
		if !e.Role.IsStructural() {
			droppable = append(droppable, i)
		}
	}
	minimize(droppable, func(kept []int) bool {
		return k.try(drop(from, func(i int) bool {
			_, isKept := slices.BinarySearch(kept, i)
			return isKept || from.Events[i].Role.IsStructural()
		}))
	})
}

// A boundary is a read that ends inside an event or, if at is 0, one that does not end with it.
type boundary struct{ event, at int }

func oddBoundaries(r reshape.Response) (odd []boundary) {
	for i, e := range r.Events {
		for _, at := range e.Splits {
			odd = append(odd, boundary{i, at})
		}
		if e.Merged && i < len(r.Events)-1 {
			odd = append(odd, boundary{event: i})
		}
	}
	return odd
}

// withBoundaries returns r with one event in each read, but for the odd boundaries.
func withBoundaries(r reshape.Response, odd []boundary) reshape.Response {
	r = r.Tidy()
	for _, b := range odd {
		e := &r.Events[b.event]
		if b.at == 0 {
			e.Merged = true
		} else {
			e.Splits = append(e.Splits, b.at)
		}
	}
	return r
}

func (k *shrinker) dropBoundaries() {
	from := k.best
	minimize(oddBoundaries(from), func(kept []boundary) bool { return k.try(withBoundaries(from, kept)) })
}

// render keeps the recorded times only if they are played. Otherwise it spaces
// the reads widely, so that they hold under any replay.
func (s *search) render(r reshape.Response) *tape.Exchange {
	x := r.Exchange()
	if r.Framing == framing.WebSocket {
		return x // its times say which message each answer waits for, and its fidelity how it ends
	}
	x.Request.Fidelity = tape.Rebuilt
	// On a gRPC stream, the times say which request message each reply waits for.
	isTwoWay := len(x.RequestChunks) > 1 && x.Request.Protocol == "HTTP/2.0"
	if s.Speed > 0 || isTwoWay {
		return x
	}
	x.Request.Data = x.RequestBody()
	x.RequestChunks = nil
	x.Request.Offset, x.Response.Offset = tape.At(0), tape.At(0)
	step := 2 * gapFor(x)
	for i := range x.Chunks {
		x.Chunks[i].Offset = tape.At(step * time.Duration(i+1))
	}
	x.End.Offset = tape.At(step * time.Duration(len(x.Chunks)))
	x.End.Sent = tape.Offset{}
	x.End.Blocked = nil
	return x
}
