package compare

import (
	"cmp"
	"slices"
	"time"

	"github.com/tokentape/tokentape/analyze"
)

const (
	// clockSlack is the furthest outside its outer request that an inner one may seem to start.
	clockSlack = time.Second
	// endSlack is how long an inner request may go on after the gateway has ended the outer one.
	endSlack = 50 * time.Millisecond
	// mostCandidates bounds the time spent on a request that thousands of others look like.
	mostCandidates = 16
)

// A likeness is a hash that the two sides of a request may share, or 0.
type likeness func(*hop) uint64

func samePrompt(h *hop) uint64      { return h.gist.Prompt }
func sameLastMessage(h *hop) uint64 { return h.gist.LastMessage }
func sameOutput(h *hop) uint64      { return h.gist.Text + h.gist.ToolCalls }

func samePromptAndOutput(h *hop) uint64 {
	if sameOutput(h) == 0 {
		return 0
	}
	return samePrompt(h) + sameOutput(h)
}

// pairHops gives each outer request its attempts. Both sides must be in order of start.
// It goes from the surest evidence to the weakest, and each step sees only what is left.
func pairHops(outer, inner []*hop) {
	pairByID(outer, inner)
	pairUnique(outer, inner, samePrompt)
	pairUnique(outer, inner, samePromptAndOutput)
	dropUntimely(outer)
	c := newClock(outer, inner)

	// An inner request that failed is more likely a first attempt than a request of its own, so it waits its turn.
	succeeded := slices.DeleteFunc(slices.Clone(inner), func(h *hop) bool { return h.result != analyze.OK })
	failed := slices.DeleteFunc(slices.Clone(inner), func(h *hop) bool { return h.result == analyze.OK })
	likenesses := [...]likeness{samePrompt, sameLastMessage, sameOutput}
	for _, key := range likenesses {
		pairByTime(outer, succeeded, key, c)
	}
	addAttempts(outer, failed, (*hop).beginsWith)
	c = newClock(outer, inner) // it has more to go by now
	for _, key := range likenesses {
		pairByTime(outer, failed, key, c)
	}
	addAttempts(outer, failed, (*hop).beginsWith)
	addAttempts(outer, failed, (*hop).hasRoomFor)
	addAttempts(outer, succeeded, (*hop).hasRoomFor)
}

func (h *hop) take(inner *hop) {
	inner.isTaken = true
	h.attempts = sortedBy(append(h.attempts, inner), startOf)
}

func isFree(h *hop) bool { return h.attempts == nil && !h.isTaken }

// freeBy groups the requests that are not paired yet.
func freeBy(hops []*hop, key likeness) map[uint64][]*hop {
	groups := map[uint64][]*hop{}
	for _, h := range hops {
		if isFree(h) && key(h) != 0 {
			groups[key(h)] = append(groups[key(h)], h)
		}
	}
	return groups
}

// pairByID trusts an id that only one outer request has. One of a whole trace or session proves nothing.
func pairByID(outer, inner []*hop) {
	owners := map[uint64]*hop{}
	for _, o := range outer {
		for _, id := range o.ids {
			if owner, isKnown := owners[id]; !isKnown {
				owners[id] = o
			} else if owner != o {
				owners[id] = nil
			}
		}
	}
	for _, i := range inner {
		for _, id := range i.ids {
			if o := owners[id]; o != nil {
				i.isTaken = true
				o.attempts = append(o.attempts, i)
				o.pairedByID = true
				break
			}
		}
	}
}

// pairUnique pairs the requests that look like exactly one on the other side, and like none on their own.
func pairUnique(outer, inner []*hop, key likeness) {
	others := freeBy(inner, key)
	for hash, alike := range freeBy(outer, key) {
		if len(alike) == 1 && len(others[hash]) == 1 {
			alike[0].take(others[hash][0])
		}
	}
}

// dropUntimely undoes a pair that has only its prompt in common, if the pairs around it show that
// the two requests were at different times. Someone else may have sent the upstream the same prompt.
func dropUntimely(outer []*hop) {
	const neighbours = 8
	paired := slices.DeleteFunc(slices.Clone(outer), func(o *hop) bool { return o.attempts == nil || !o.timed || !o.pair().timed })
	if len(paired) <= neighbours {
		return
	}
	var untimely []*hop
	for position, o := range paired {
		i := o.pair()
		if o.pairedByID || sameOutput(o) != 0 && sameOutput(o) == sameOutput(i) {
			continue
		}
		vouches := func(neighbour *hop) bool {
			shift := anchorOf(neighbour, neighbour.pair()).clockShift
			shift.slack = clockSlack
			return neighbour != o && (o.couldHaveSent(i, shift) || (i.end-shift.end-o.end).Abs() <= clockSlack)
		}
		if !slices.ContainsFunc(around(paired, position, neighbours+1), vouches) {
			untimely = append(untimely, o)
		}
	}
	for _, o := range untimely {
		o.pair().isTaken = false
		o.attempts = nil
	}
}

// A match is a pair that might be true. The best has the least misfit.
type match struct {
	outer, inner *hop
	misfit       time.Duration
}

// takeBest goes through the matches from the best, and makes each one that is still possible.
func takeBest(matches []match, isPossible func(match) bool) {
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.misfit, b.misfit) })
	for _, m := range matches {
		if !m.inner.isTaken && isPossible(m) {
			m.outer.take(m.inner)
		}
	}
}

// pairByTime tells requests that look alike apart by when they started and ended.
func pairByTime(outer, inner []*hop, key likeness, c *clock) {
	others := freeBy(inner, key)
	for hash, alike := range freeBy(outer, key) {
		byStart := others[hash]
		byEnd := sortedBy(byStart, endOf)
		var matches []match
		for _, o := range alike {
			shift := c.shiftAt(o.start)
			// After retries only the ends are close, and after a client has left only the starts.
			nearStart := around(byStart, positionOf(byStart, startOf, o.start+shift.start), mostCandidates)
			nearEnd := around(byEnd, positionOf(byEnd, endOf, o.end+shift.end), mostCandidates)
			for _, i := range slices.Concat(nearStart, nearEnd) {
				if o.couldHaveSent(i, shift) {
					matches = append(matches, match{o, i, o.misfit(i, shift)})
				}
			}
		}
		takeBest(matches, func(m match) bool { return m.outer.attempts == nil })
	}
}

func (h *hop) couldHaveSent(inner *hop, shift clockShift) bool {
	if !h.timed || !inner.timed {
		return true
	}
	sent := inner.start - shift.start
	return h.start-shift.slack <= sent && sent <= h.end+shift.slack
}

func (h *hop) misfit(inner *hop, shift clockShift) time.Duration {
	atStart := (inner.start - shift.start - h.start).Abs()
	atEnd := (inner.end - shift.end - h.end).Abs()
	misfit := min(atStart, atEnd) + max(atStart, atEnd)/10
	if sameOutput(h) != sameOutput(inner) {
		misfit += clockSlack
	}
	if h.result != inner.result {
		misfit += clockSlack
	}
	return misfit
}

// addAttempts finds the retries of requests that are paired. It needs no clock, since
// all attempts are on one, and together they must fit into the outer request's length.
func addAttempts(outer, inner []*hop, fits func(outer, attempt *hop) bool) {
	others := freeBy(inner, samePrompt)
	var matches []match
	for _, o := range outer {
		if o.attempts == nil || !o.timed {
			continue
		}
		known := o.attempts[0]
		alike := others[samePrompt(known)]
		expected := o.expectedFirstAttempt()
		nearFirst := around(alike, positionOf(alike, startOf, expected), mostCandidates)
		nearKnown := around(alike, positionOf(alike, startOf, known.start), mostCandidates)
		for _, i := range slices.Concat(nearFirst, nearKnown) {
			if fits(o, i) {
				matches = append(matches, match{o, i, (i.start - expected).Abs()})
			}
		}
	}
	takeBest(matches, func(m match) bool { return fits(m.outer, m.inner) })
}

// expectedFirstAttempt is about as long before the pair's end as the outer request lasted.
func (h *hop) expectedFirstAttempt() time.Duration { return h.pair().end - (h.end - h.start) }

// beginsWith reports whether an attempt accounts for the time that the known ones leave unexplained.
func (h *hop) beginsWith(attempt *hop) bool {
	expected := h.expectedFirstAttempt()
	return h.attempts[0].start-expected > endSlack && (attempt.start-expected).Abs() <= endSlack && h.hasRoomFor(attempt)
}

func (h *hop) hasRoomFor(attempt *hop) bool {
	overlaps := func(other *hop) bool { return attempt.start+endSlack < other.end && other.start+endSlack < attempt.end }
	if !attempt.timed || slices.ContainsFunc(h.attempts, overlaps) {
		return false
	}
	first := min(attempt.start, h.attempts[0].start)
	last := max(attempt.start, h.pair().start)
	if h.result == analyze.OK {
		// The gateway then waited for the last attempt, and that was the good one.
		last = h.pair().end
		if attempt.start > h.pair().start {
			return false
		}
	}
	return last-first <= h.end-h.start+endSlack
}
