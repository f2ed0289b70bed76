package replay

import (
	"cmp"
	"sync"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/play"
)

// An entry is what a recording asks of a request. A zero field asks nothing.
type entry struct {
	route string
	key   requestKey
}

// entry loosens the match where a recording cannot support it.
func (m Match) entry(x *tape.Exchange) (entry, bool) {
	if !play.Playable(x) {
		return entry{}, false
	}
	if m == MatchSequence || x.Request.Method == "" || x.Target() == "" || x.Request.Labels[play.MatchLabel] == string(MatchSequence) {
		return entry{}, true
	}
	e := entry{route: play.Route(x.Request.Method, x.Target())}
	if m == MatchBody && bodyIsKnown(x) {
		e.key = recordedRequest(x).Key()
	}
	return e, true
}

func bodyIsKnown(x *tape.Exchange) bool {
	if x.Request.IsScrubbed() {
		return false
	}
	return play.HasWholeRequestBody(x)
}

// An index hands out the recordings of each entry in turn.
type index struct {
	mu     sync.Mutex
	queues map[entry]*queue
	// routes leads from a route that a client may ask for to the recorded one.
	routes map[string]string
}

type queue struct {
	items []int
	taken int
}

func newIndex(items []play.ShelfItem[entry]) *index {
	queues := map[entry]*queue{}
	routes := map[string]string{}
	for i, item := range items {
		if queues[item.Note] == nil {
			queues[item.Note] = &queue{}
		}
		queues[item.Note].items = append(queues[item.Note].items, i)
		if alias := play.UnderV1(item.Note.route); routes[alias] == "" {
			routes[alias] = item.Note.route
		}
		routes[item.Note.route] = item.Note.route
	}
	return &index{queues: queues, routes: routes}
}

// recordedRoute returns the route under which the tape has the one asked for.
func (ix *index) recordedRoute(asked string) string { return cmp.Or(ix.routes[asked], asked) }

// next chooses among the recordings that fit best. Exact means that the body matched.
func (ix *index) next(r request) (item int, exact, found bool) {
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
