package conversation

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// An Index links the requests of a run. It takes about 700 bytes for each until it has
// linked them, and from then on about 150 for each that has a history.
type Index struct {
	mutex sync.Mutex
	turns []*turn

	linking sync.Once
	links   map[hash]*Link
}

// A Link is a request's place in its conversation.
type Link struct {
	// Conversation and Continues are the names of the first turn and of the one before this, which may be "".
	Conversation, Continues string
	Turn                    int
	// FromStart means that the first turn has no history, so that no earlier input could change the link.
	FromStart bool
	// Idle is the time since the turn before ended, or nil.
	Idle  *time.Duration
	Break *Break
}

// Add takes in a request, and ignores it if it is not a turn of a chat. It is safe for concurrent use.
func (x *Index) Add(r Request) {
	chat, isChat := r.Stream.Request.Chat(r.Stream.Dialect)
	if !isChat {
		return
	}
	t := newTurn(r, &chat)
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.turns = append(x.turns, t)
}

// Link returns the place of a request that has a history, or nil if that is unknown.
// It is safe for concurrent use. Requests that are added after the first call are ignored.
func (x *Index) Link(r Request) *Link {
	x.linking.Do(func() {
		x.mutex.Lock()
		defer x.mutex.Unlock()
		x.links = linkAll(x.turns)
		x.turns = nil
	})
	return x.links[r.place()]
}

func linkAll(turns []*turn) map[hash]*Link {
	slices.SortStableFunc(turns, func(a, b *turn) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.file.Value(), b.file.Value()), cmp.Compare(a.position, b.position))
	})
	offers := newOffers(turns)
	for position, t := range turns {
		offers.findParent(t, position)
	}
	caches := learnCaches(turns)
	links := map[hash]*Link{}
	for _, t := range turns {
		t.count()
		isUnknown := t.isScrubbed && t.root.hasHistory // its history can match nothing
		if t.hasHistory && !isUnknown {
			links[t.place] = t.link(caches)
		}
	}
	return links
}

// count numbers the turn, and first those of its ancestors that have no number yet.
func (t *turn) count() {
	var uncounted []*turn
	for ancestor := t; ancestor != nil && ancestor.number == 0; ancestor = ancestor.parent {
		uncounted = append(uncounted, ancestor)
	}
	for _, next := range slices.Backward(uncounted) {
		if next.parent == nil {
			next.root = next
			next.number = 1
			continue
		}
		next.root = next.parent.root
		next.number = next.parent.number + next.skipped + 1
	}
}

func (t *turn) link(caches caches) *Link {
	link := &Link{Conversation: t.root.name, Turn: t.number, FromStart: !t.root.hasHistory}
	if t.parent == nil || t.skipped > 0 {
		return link
	}
	link.Continues = t.parent.name
	if idle, known := since(t.parent.end, t.start); known {
		link.Idle = new(max(idle, 0)) // a client may go on before the stream has closed
	}
	link.Break = t.cacheBreak(caches[t.prompt.server()])
	return link
}
