package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/printable"
)

// A linker is the pass over the run that finds conversations. The turn before a request may
// be anywhere in the input, so the first request that has a history makes the linker read
// the input for itself, while the workers wait. A run of single turns is never read twice.
type linker struct {
	source Source
	// firstTurns is empty, which is enough to link a request that has no history.
	firstTurns *analyze.Conversations

	// triedNearby is set once a request that was looked up by id has had its own short reading.
	triedNearby atomic.Bool

	readingAll sync.Once
	// all is nil if the reading failed, and trouble then says why.
	all     *analyze.Conversations
	trouble atomic.Pointer[string]
}

const (
	// maxLinked bounds the linker's memory, to under 2 GB.
	maxLinked = 2_000_000
	// lookBack is how long before --since a conversation may have begun.
	lookBack = 24 * time.Hour
	// lookAhead allows for recorders whose clocks differ.
	lookAhead = time.Minute
)

// nearby are the spans that are tried for one request, before the whole input is. Most conversations are short.
var nearby = [...]time.Duration{20 * time.Minute, 3 * time.Hour}

func newLinker(s Source) *linker {
	l := &linker{source: s}
	l.firstTurns = l.newConversations()
	return l
}

func (l *linker) newConversations() *analyze.Conversations {
	c := &analyze.Conversations{}
	if len(l.source.Paths) == 1 {
		c.Home = l.source.Paths[0]
	}
	return c
}

// link fills in a request's place in its conversation. isLookup says that few requests will follow.
func (l *linker) link(ctx context.Context, g analyze.Generation, isLookup bool) {
	if _, hasHistory := conversation.Shape(stream.Of(g)); !hasHistory {
		l.firstTurns.Link(g)
		return
	}
	if l.source.Input.Shard.Count > 1 {
		l.giveUp("a shard has only some of a conversation's turns; run without --shard to link them")
		return
	}
	if isLookup && !l.triedNearby.Swap(true) && l.linkNearby(ctx, g) {
		return
	}
	l.readingAll.Do(func() { l.readAll(ctx) })
	if l.all != nil {
		l.all.Link(g)
	}
}

// linkNearby reports whether a little of the tape before the request had the whole of its conversation.
func (l *linker) linkNearby(ctx context.Context, g analyze.Generation) bool {
	start := stream.Of(g).Exchange.Start
	if start.IsZero() {
		return false
	}
	for _, span := range nearby {
		found, err := l.read(ctx, start.Add(-span), start.Add(lookAhead))
		if err != nil {
			return false
		}
		trial := g
		trial.Request = new(*g.Request)
		if found.Link(trial) {
			return found.Link(g)
		}
	}
	return false
}

func (l *linker) readAll(ctx context.Context) {
	span := l.source.Filter.Hint(input.Options{})
	if !span.Since.IsZero() {
		span.Since = span.Since.Add(-lookBack)
	}
	if !span.Until.IsZero() {
		span.Until = span.Until.Add(lookAhead)
	}
	var err error
	l.all, err = l.read(ctx, span.Since, span.Until)
	if err != nil && ctx.Err() == nil {
		l.giveUp(err.Error())
	}
}

// read adds the requests that started in a span of time, whose ends may be zero.
func (l *linker) read(ctx context.Context, since, until time.Time) (*analyze.Conversations, error) {
	found := l.newConversations()
	options := l.source.Input
	options.Notify = nil // the main reading says what is wrong with a file
	options.ID = ""
	options.Since = since
	options.Until = until
	newWorker := func() func(input.Entry) int {
		analyzer, _ := analyze.New(analyze.Options{Dialect: l.source.Analyze.Dialect})
		return func(e input.Entry) int {
			start := e.Exchange.Start
			if !start.IsZero() && (start.Before(since) || !until.IsZero() && start.After(until)) {
				return 0
			}
			generations := decode(analyzer, e)
			for _, g := range generations {
				found.Add(g)
			}
			return len(generations)
		}
	}
	total := 0
	for added, err := range input.Map(ctx, l.source.Paths, options, input.Mapper[int]{NewWorker: newWorker, OpenTable: skipTable}) {
		total += added
		if total > maxLinked {
			err = fmt.Errorf("the limit is %s requests; take fewer with --since and --until, or name fewer files", printable.Number(maxLinked))
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (l *linker) giveUp(reason string) {
	l.trouble.Store(new("conversations and cache breaks are unknown: " + reason))
}

// report says once why requests were left unlinked, if any were.
func (l *linker) report(notify func(input.Notice)) {
	if notify == nil {
		return
	}
	if trouble := l.trouble.Swap(nil); trouble != nil {
		notify(input.Notice{Text: *trouble})
	}
}
