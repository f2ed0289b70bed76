package replay

import (
	"net/http"
	"sync"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/internal/match"
	"github.com/tokentape/tokentape/replay/internal/play"
	"github.com/tokentape/tokentape/replay/internal/shelf"
)

// An entry is what a recording asks of a request. A zero field asks nothing.
type entry struct {
	route string
	key   match.Key
}

// entry loosens the match where a recording cannot support it.
func (m Match) entry(x *tape.Exchange) (entry, bool) {
	if !play.Playable(x) {
		return entry{}, false
	}
	if m == MatchSequence || x.Request.Method == "" || x.Target() == "" || x.Request.Labels[play.MatchLabel] == string(MatchSequence) {
		return entry{}, true
	}
	e := entry{route: match.Route(x.Request.Method, x.Target())}
	if m == MatchBody && bodyIsKnown(x) {
		e.key = recordedRequest(x).Key()
	}
	return e, true
}

func bodyIsKnown(x *tape.Exchange) bool {
	if scrubbed := x.Request.Scrubbed; scrubbed != nil && *scrubbed {
		return false
	}
	return x.Request.Method != http.MethodPost || len(x.Request.Data) > 0 || len(x.RequestChunks) > 0
}

// An index hands out the recordings of each entry in turn.
type index struct {
	mu     sync.Mutex
	queues map[entry]*queue
}

type queue struct {
	items []int
	taken int
}

func newIndex(items []shelf.Item[entry]) *index {
	queues := map[entry]*queue{}
	for i, item := range items {
		if queues[item.Note] == nil {
			queues[item.Note] = &queue{}
		}
		queues[item.Note].items = append(queues[item.Note].items, i)
	}
	return &index{queues: queues}
}

// next chooses among the recordings that fit best. Exact means that the body matched.
func (ix *index) next(r match.Request) (item int, exact, found bool) {
	for i, e := range []entry{{r.Route, r.Key()}, {route: r.Route}, {}} {
		if q := ix.queues[e]; q != nil {
			ix.mu.Lock()
			item = q.items[q.taken%len(q.items)]
			q.taken++
			ix.mu.Unlock()
			return item, i == 0, true
		}
	}
	return 0, false, false
}
