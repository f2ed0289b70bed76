package conversation

import (
	"cmp"
	"slices"
	"time"
)

// offers has what every turn of a run offers, sorted so that the turns with one key lie together, by start.
type offers struct {
	turns  []*turn
	sorted []offer
}

type offer struct {
	key hash
	// position is the turn's, in the order of starts.
	position int
}

func (o offer) compare(other offer) int {
	return cmp.Or(cmp.Compare(o.key, other.key), cmp.Compare(o.position, other.position))
}

const (
	// maxCandidates bounds the time spent on a clue that thousands of turns offer, as in a benchmark that repeats itself.
	maxCandidates = 256
	// maxClockSkew is how much later than a turn its parent may seem to start, if another host recorded it.
	maxClockSkew = time.Minute
)

// newOffers takes turns in the order of their starts.
func newOffers(turns []*turn) *offers {
	total := 0
	for _, t := range turns {
		total += len(t.offers)
	}
	all := &offers{turns: turns, sorted: make([]offer, 0, total)}
	for position, t := range turns {
		for _, key := range t.offers {
			all.sorted = append(all.sorted, offer{key, position})
		}
		t.offers = nil
	}
	slices.SortFunc(all.sorted, offer.compare)
	all.sorted = slices.Compact(all.sorted) // several choices may offer the same
	return all
}

// findParent follows the turn's clues until one leads to another turn.
func (all *offers) findParent(t *turn, position int) {
	for _, c := range t.clues {
		if parent := all.follow(c, t, position); parent != nil {
			t.parent = parent
			t.skipped = int(c.skipped)
			parent.isContinued = true
			break
		}
	}
	t.clues = nil
}

func (all *offers) follow(c clue, t *turn, position int) *turn {
	earlier, later := all.candidates(c.key, position)
	if c.kind == replyAlone && len(earlier)+len(later) > 1 {
		return nil
	}
	var best *turn
	for _, candidate := range earlier {
		if c.kind == historyAlone && candidate.parent == nil && candidate.isOK || t.isAncestorOf(candidate) {
			continue
		}
		if c.kind == threadID {
			return candidate
		}
		if best == nil || candidate.fitness(t) > best.fitness(t) {
			best = candidate
		}
	}
	if best != nil || c.kind == threadID || c.kind == historyAlone {
		return best
	}
	for _, candidate := range later {
		skew, known := since(t.start, candidate.start)
		if (!known || skew <= maxClockSkew) && !t.isAncestorOf(candidate) {
			return candidate
		}
	}
	return nil
}

// candidates returns the other turns that offer a key, the nearest to the position first.
func (all *offers) candidates(key hash, position int) (earlier, later []*turn) {
	at, offersItself := slices.BinarySearchFunc(all.sorted, offer{key, position}, offer.compare)
	for i := at - 1; i >= 0 && all.sorted[i].key == key && len(earlier) < maxCandidates; i-- {
		earlier = append(earlier, all.turns[all.sorted[i].position])
	}
	if offersItself {
		at++
	}
	for i := at; i < len(all.sorted) && all.sorted[i].key == key && len(later) < maxCandidates; i++ {
		later = append(later, all.turns[all.sorted[i].position])
	}
	return earlier, later
}

// fitness chooses among turns that look the same. A client must have had the reply,
// it seldom changes its instructions, and most replies are continued once.
func (t *turn) fitness(child *turn) (fitness int) {
	if idle, known := since(t.end, child.start); !known || idle >= 0 {
		fitness += 4
	}
	if child.prompt.hasSameInstructions(&t.prompt) {
		fitness += 2
	}
	if !t.isContinued {
		fitness++
	}
	return fitness
}

// isAncestorOf keeps conversations from forming circles.
func (t *turn) isAncestorOf(other *turn) bool {
	if !t.isContinued {
		return false
	}
	for other != nil && other != t {
		other = other.parent
	}
	return other == t
}
