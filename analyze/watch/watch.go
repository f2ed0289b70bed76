// Package watch follows a recorder's folder, and keeps figures of its last minute.
// It is shared between tokentape's folders and is not API.
//
// A [Watcher] is polled for the requests that have ended. Now and then it is asked
// for its open requests, which [Metrics] and a [Snapshot] for a terminal show too.
package watch

import (
	"context"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/input"
)

// Options say what a Watcher is for.
type Options struct {
	// GroupBy is the model unless it is set.
	GroupBy query.GroupBy
	// ForSnapshots keeps the recent requests, and begins with those that the folder has already.
	ForSnapshots bool
	// Metrics, if it is set, hears of every chosen request.
	Metrics *Metrics
}

// A Watcher is for one goroutine.
type Watcher struct {
	options   Options
	suggester run.Suggester
	follower  *input.Follower
	itemsOf   func(input.Entry) []item
	outline   query.RunOutline
	// Requests that ended before readFrom are passed over, and those before began are kept from the metrics.
	readFrom, began time.Time

	open     map[string]*openExchange
	recent   recent
	episodes episodes
}

type item = run.Mapped[kept]

// kept is what is needed of a generation besides its request.
type kept struct {
	facts explain.Facts
	// lastOutput is from the exchange's start, and 0 if there was none.
	lastOutput time.Duration
}

// New begins to watch the source's one path. Of the requests that ended before now, it gives only those that --since asks for.
func New(ctx context.Context, source run.Source, options Options) (*Watcher, error) {
	if options.GroupBy == nil {
		_ = options.GroupBy.Add("model") // that field exists
	}
	w := &Watcher{options: options, suggester: source.Suggester(), began: time.Now(), open: map[string]*openExchange{}}
	if since := source.Filter.Since; !since.IsZero() && since.Before(w.began) {
		w.began = since
	}
	w.readFrom = w.began
	if options.ForSnapshots {
		w.readFrom = time.Now().Add(-history)
	}
	var err error
	w.itemsOf, err = run.Live(ctx, source.GroupedBy(options.GroupBy), w.keep)
	if err != nil {
		return nil, err
	}
	if options.Metrics != nil {
		if err := options.Metrics.register(options.GroupBy); err != nil {
			return nil, err
		}
	}
	w.follower, err = input.NewFollower(source.Paths[0], w.readFrom, source.Input.Notify)
	return w, err
}

// Poll calls ended for each chosen request that has ended since the last poll.
func (w *Watcher) Poll(ended func(*analyze.Request)) {
	w.follower.Poll(func(entry input.Entry) {
		given := w.takeGiven(entry.Exchange.ID)
		for _, item := range w.itemsOf(entry) {
			if item.Request == nil || !slices.Contains(given, item.Request.Name()) {
				w.add(item, ended)
			}
		}
	})
}

func (w *Watcher) add(item item, ended func(*analyze.Request)) {
	r := item.Request
	if r != nil {
		w.outline.Models.Learn(r)
	}
	if item.Chosen && w.options.Metrics != nil && (w.readFrom.Equal(w.began) || !endOf(r).Before(w.began)) {
		w.options.Metrics.add(item.Item, &w.outline)
	}
	if item.Chosen && r != nil {
		ended(r)
	}
	if w.options.ForSnapshots {
		w.recent.add(item)
	}
}

// HasFiles reports whether a recorder has written anything to the folder.
func (w *Watcher) HasFiles() bool { return w.follower.HasFiles() }

// Close releases the folder.
func (w *Watcher) Close() { w.follower.Close() }
