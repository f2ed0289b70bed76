package compare

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// A clockShift is how much later an inner request starts and ends than its outer one,
// by their two clocks. It has the gateway's usual delays in it as well as the clocks' difference.
type clockShift struct {
	start, end time.Duration
	// slack is how far off that may be.
	slack time.Duration
}

// A clock tells the shift at any time of the run, from pairs that are beyond doubt.
type clock struct {
	// anchors are in order of the outer start.
	anchors []anchor
}

type anchor struct {
	at time.Duration
	clockShift
}

func anchorOf(outer, inner *hop) anchor {
	return anchor{outer.start, clockShift{start: inner.start - outer.start, end: inner.end - outer.end}}
}

// newClock learns from the requests that are paired so far. If there are none, as
// when every request is the same, it goes by the rhythm in which they came.
func newClock(outer, inner []*hop) *clock {
	c := &clock{}
	for _, o := range outer {
		if o.attempts != nil && o.timed && o.pair().timed {
			c.anchors = append(c.anchors, anchorOf(o, o.pair()))
		}
	}
	if c.anchors == nil {
		shift := shiftByRhythm(outer, inner)
		c.anchors = []anchor{{clockShift: clockShift{start: shift, end: shift}}}
	}
	return c
}

// shiftAt takes the median of the nearest anchors, since clocks drift and are sometimes set.
func (c *clock) shiftAt(at time.Duration) clockShift {
	const nearest = 15
	position := sort.Search(len(c.anchors), func(i int) bool { return c.anchors[i].at >= at })
	return medianShift(around(c.anchors, position, nearest))
}

// medianShift takes the start from early in the order, since retries and queues only ever add to it.
func medianShift(anchors []anchor) clockShift {
	starts := make([]time.Duration, len(anchors))
	ends := make([]time.Duration, len(anchors))
	for i, a := range anchors {
		starts[i] = a.start
		ends[i] = a.end
	}
	slices.Sort(starts)
	slices.Sort(ends)
	shift := clockShift{start: starts[len(starts)/4], end: ends[len(ends)/2], slack: clockSlack}
	const enoughToTellTheSpread, leastSlack = 8, 10 * time.Millisecond
	if len(anchors) >= enoughToTellTheSpread {
		shift.slack = min(leastSlack+4*(starts[len(starts)/2]-starts[0]), clockSlack)
	}
	return shift
}

// around returns up to n entries of a list that lie around a position.
func around[T any](list []T, position, n int) []T {
	from := max(0, min(position-n/2, len(list)-n))
	return list[from:min(from+n, len(list))]
}

// shiftByRhythm tries the first requests of each side against each other, and returns the
// shift under which the others line up best. Both sides are in order of start.
func shiftByRhythm(outer, inner []*hop) (best time.Duration) {
	const tried, judged, noMatch = 64, 128, 200 * time.Millisecond
	if !outer[0].timed || !inner[0].timed {
		return inner[0].start - outer[0].start
	}
	leastMisfit := time.Duration(math.MaxInt64)
	for _, o := range around(outer, 0, tried) {
		for _, i := range around(inner, 0, tried) {
			shift := i.start - o.start
			var misfit time.Duration
			for _, other := range around(outer, 0, judged) {
				nearest := noMatch
				for _, candidate := range around(inner, positionOf(inner, startOf, other.start+shift), 2) {
					nearest = min(nearest, (candidate.start-other.start-shift).Abs()+(candidate.end-other.end-shift).Abs())
				}
				misfit += nearest
			}
			if misfit < leastMisfit {
				leastMisfit = misfit
				best = shift
			}
		}
	}
	return best
}

func startOf(h *hop) time.Duration { return h.start }
func endOf(h *hop) time.Duration   { return h.end }

// sortedBy returns a copy in order of one of the times.
func sortedBy(hops []*hop, timeOf func(*hop) time.Duration) []*hop {
	return slices.SortedStableFunc(slices.Values(hops), func(a, b *hop) int { return cmp.Compare(timeOf(a), timeOf(b)) })
}

// positionOf returns where a time belongs among hops that are in order of it.
func positionOf(hops []*hop, timeOf func(*hop) time.Duration, at time.Duration) int {
	return sort.Search(len(hops), func(i int) bool { return timeOf(hops[i]) >= at })
}
