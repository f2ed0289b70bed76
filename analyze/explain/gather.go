package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// groupsOf parts the hits that cannot share an episode.
func groupsOf(hits []hit) [][]hit {
	type key struct {
		group   string
		routine bool
	}
	positions := map[key]int{}
	var groups [][]hit
	for _, h := range hits {
		at, seen := positions[key{h.group, h.routine}]
		if !seen {
			at = len(groups)
			positions[key{h.group, h.routine}] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], h)
	}
	return groups
}

// gather joins hits that are close in time. Closeness is counted in requests and
// in their durations, so that it means the same on any server.
func (f *fleet) gather(c *cause, hits []hit) []*episode {
	const linkArrivals, linkDurations = 40, 10
	between := f.span.length() / float64(len(f.requests))
	link := max(linkArrivals*between, linkDurations*f.normal.duration())
	background := f.backgroundOf(hits)
	var gathered []*episode
	for _, near := range stretches(hits, link) {
		parts := f.withoutStrays(near)
		if c.steady != steadyIsFault && background > 0 && !f.isHeavy(c, near) {
			parts = f.denseParts(near, background)
		}
		for _, part := range parts {
			gathered = append(gathered, newEpisode(c, f, part))
		}
	}
	return gathered
}

// withoutStrays parts the first and last few hits from the rest, if they lie far from them.
// A lone late request must not stretch an episode that it happens to come near.
func (f *fleet) withoutStrays(hits []hit) [][]hit {
	slices.SortStableFunc(hits, func(a, b hit) int { return byOrder(a.request, b.request) })
	between := func(first, last int) float64 {
		return float64(len(arrivals(f.requests, span{hits[first].start, hits[last].start})))
	}
	// Two hits lie far apart if the rest would have put this many between them, and none is under way.
	const far = 6
	density := float64(len(hits)) / between(0, len(hits)-1)
	liesApart := func(i int) bool { return hits[i-1].to < hits[i].from && density*between(i-1, i) >= far }
	from := 0
	to := len(hits)
	for i := 1; i <= 1+len(hits)/20 && 4*i < len(hits); i++ {
		if liesApart(i) {
			from = i
		}
		if liesApart(len(hits) - i) {
			to = len(hits) - i
		}
	}
	parts := [][]hit{hits[:from:from], hits[from:to:to], hits[to:]}
	return slices.DeleteFunc(parts, func(part []hit) bool { return len(part) == 0 })
}

// backgroundOf is the share of requests that are hit even in the calmer parts of the run.
func (f *fleet) backgroundOf(hits []hit) float64 {
	all := requestsOf(hits)
	return quantile(timeSlices(f.requests, 8), 0.25, func(part []*request) float64 {
		return float64(len(arrivals(all, startsOf(part)))) / float64(len(part))
	})
}

// denseParts returns the runs of hits in which they are about twice as common as the background, or more.
func (f *fleet) denseParts(hits []hit, background float64) [][]hit {
	// A hit scores 1, and every request costs the share at which a run breaks even.
	const giveUp = 10
	cost := max(min(2*background, (1+background)/2), 0.05)
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.start, b.start) })
	var parts [][]hit
	for len(hits) > 0 {
		var best float64
		size := 1
		for i := range hits {
			score := float64(i+1) - cost*float64(len(arrivals(f.requests, span{hits[0].start, hits[i].start})))
			if score > best {
				best = score
				size = i + 1
			}
			if score <= max(0, best-giveUp) {
				break
			}
		}
		parts = append(parts, hits[:size:size])
		hits = hits[size:]
	}
	return parts
}

// isHeavy reports whether delays that would pass for noise or routine are too common and too large for that.
func (f *fleet) isHeavy(c *cause, hits []hit) bool {
	if c.steady == steadyIsWorkload {
		return false
	}
	all := requestsOf(hits)
	isCommon := 4*len(all) >= len(arrivals(f.requests, startsOf(all))) && 2*spanOf(hits).length() >= f.span.length()
	return isCommon && median(hits, hit.weight) >= 5
}

// weight is a delay in units of the least that counts as late.
func (h hit) weight() float64 { return h.seconds / h.server.normal.margin }

// leastAdded is the seconds that an episode must add in all, however fast the server is.
const leastAdded = 1

// isFelt reports whether enough requests each lost more than a hiccup, or many times what they usually take.
func (e *episode) isFelt() bool {
	least := min(hiccup, 5*e.normal().duration())
	delays := slices.Collect(maps.Values(delaysOf(e.hits)))
	felt := countOf(delays, func(delay float64) bool { return delay >= least })
	return felt >= e.cause.fewest
}

// matters reports whether the hits are enough for an episode. In a healthy run a few requests are late too.
func (e *episode) matters() bool {
	var weight float64
	for _, h := range e.hits {
		weight += h.weight()
	}
	all := e.requests()
	if len(all) < e.cause.fewest || weight < e.cause.weight || e.added < leastAdded || !e.isFelt() {
		return false
	}
	came := arrivals(e.fleet.requests, startsOf(all))
	switch {
	case e.fleet.isHeavy(e.cause, e.hits):
		return true
	case e.hits[0].routine:
		return false
	case e.cause.steady == steadyIsFault:
		// A thin scatter through heavy traffic is no episode, unless it is all one sender's or server's.
		_, isOnes := e.fleet.sharedBy(all, anyAttribute, unlikely)
		return 50*len(all) >= len(came) || isOnes
	}
	// Any stretch of a long run may be the one that chance favours, so the odds must grow with the run.
	rest := len(e.fleet.requests) - len(came)
	elsewhere := float64(max(len(e.fleet.hits[e.cause.id])-len(e.hits), 0)+1) / float64(rest+1)
	return surprise(len(all), len(came), elsewhere) >= math.Log(float64(len(e.fleet.requests)))+4
}

// surprise is the log-likelihood ratio of seeing some among all, where a share was expected. It is 0 if they are no more than that.
func surprise(some, all int, expected float64) float64 {
	seen := float64(some) / float64(max(all, some))
	if seen <= expected {
		return 0
	}
	ratio := float64(some) * math.Log(seen/expected)
	if seen < 1 {
		ratio += float64(all-some) * math.Log((1-seen)/(1-expected))
	}
	return ratio
}
