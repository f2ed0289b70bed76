package watch

import (
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
)

// episodes are the last that were found, and when to look again.
type episodes struct {
	found []explain.Episode
	next  time.Time
}

func (w *Watcher) currentEpisodes(now time.Time) []explain.Episode {
	const (
		stillCurrent = 2 * time.Minute
		leastPause   = 3 * time.Second
		// pauseFactor keeps explaining to a fiftieth of a core, however many requests there are.
		pauseFactor = 50
	)
	if now.After(w.episodes.next) {
		w.episodes.found = w.explain()
		w.episodes.next = now.Add(max(leastPause, pauseFactor*time.Since(now)))
	}
	isOver := func(e explain.Episode) bool { return now.Sub(time.Unix(0, e.EndUnixNS)) > stillCurrent }
	return slices.DeleteFunc(slices.Clone(w.episodes.found), isOver)
}

func (w *Watcher) explain() []explain.Episode {
	var timeline explain.Timeline
	for _, x := range w.lookAtOpen() {
		// A session is decoded at its own pace. Any other is needed as it is now, even if nothing has come.
		if !x.isSession {
			w.decode(x, func(*analyze.Request) {})
		}
		for _, item := range x.items {
			timeline.Add(item.Item, item.Kept.facts)
		}
	}
	for _, item := range w.recent.items {
		timeline.Add(item.Item, item.Kept.facts)
	}
	return timeline.Explain(explain.Options{Suggester: w.suggester}).Episodes
}
