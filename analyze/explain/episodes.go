package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// An episode is a stretch of a run in which one cause delayed many requests.
type episode struct {
	cause *cause
	fleet *fleet
	// span covers the cause's own hits.
	span
	hits []hit
	// followers are the episodes of other causes that this one brought about.
	followers []*episode

	evidence []string
	// culprit is a --where condition, or "".
	culprit string
	// marked are the requests to blame. If it is nil, they are all that the culprit picks.
	marked []*request
	// retriesOf are the requests that only repeat others, and so are no part of a burst.
	retriesOf []*request
	lookups   []lookup
	// cameWithBurst means that one sender's burst began the episode.
	cameWithBurst bool
}

// leastAdded is the seconds that an episode must add in all, however fast the server is.
const leastAdded = 1

// episodes runs the causes and gathers their hits.
func (f *fleet) episodes() []*episode {
	var found []*episode
	for _, c := range causes {
		var candidates []*episode
		for _, group := range groupsOf(f.hits[c.id]) {
			candidates = append(candidates, f.gather(c, group)...)
		}
		for _, e := range candidates {
			matters := e.matters()
			if matters {
				c.describe(e)
			}
			leader := e.leaderAmong(found)
			switch {
			case leader != nil:
				leader.followers = append(leader.followers, e)
			case matters:
				found = append(found, e)
			}
		}
	}
	return absorbLargeBatches(found)
}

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
		parts := [][]hit{near}
		if c.steady != steadyIsFault && !f.isHeavy(c, near) {
			parts = f.denseParts(near, background)
		}
		for _, part := range parts {
			gathered = append(gathered, &episode{cause: c, fleet: f, span: spanOf(part), hits: part})
		}
	}
	return gathered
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
	if background == 0 {
		return [][]hit{hits}
	}
	// A hit scores 1, and every request costs the share at which a run breaks even.
	const giveUp = 10
	cost := min(2*background, (1+background)/2)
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

// matters reports whether the hits are enough for an episode. In a healthy run a few requests are late too.
func (e *episode) matters() bool {
	var weight float64
	for _, h := range e.hits {
		weight += h.weight()
	}
	all := e.requests()
	if len(all) < e.cause.fewest || weight < e.cause.weight || addedBy(e.hits) < leastAdded {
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

// leaderAmong returns the episode that brought this one about, or nil.
func (e *episode) leaderAmong(episodes []*episode) *episode {
	if !e.cause.canFollow {
		return nil
	}
	for _, leader := range episodes {
		if leader.cause != e.cause && leader.cause != batchSize && leader.leadsTo(e) {
			return leader
		}
	}
	if e.cause == unknown {
		for _, leader := range episodes {
			if leader.cause == batchSize && leader.leadsTo(e) {
				return leader
			}
		}
	}
	return nil
}

// leadsTo reports whether the other episode is a side effect of this one.
func (e *episode) leadsTo(other *episode) bool {
	n := e.normal()
	reach := e.span
	for _, follower := range e.followers {
		reach = reach.union(follower.span)
	}
	reach = reach.widened(n.duration() + n.margin)
	if !reach.holds(other.from) && 2*reach.overlap(other.span) < other.length() {
		return false
	}
	servers := e.servers()
	if shareOf(other.hits, func(h hit) bool { return servers[h.server] > 0 }) < 0.5 {
		return false
	}
	// A burst is a cause in its own right, unless it is the one behind this episode too.
	if other.cameWithBurst && other.culprit != e.culprit {
		return false
	}
	if e.cause.overloads {
		// A few retries or preempted streams are no reason for a long queue.
		return 10*len(e.hits) >= len(other.hits)
	}
	if other.cause == unknown {
		return addedBy(other.hits) <= addedBy(e.hits)
	}
	delay := func(h hit) float64 { return h.seconds }
	return quantile(other.hits, 1, delay) <= 3*quantile(e.hits, 1, delay)
}

// absorbLargeBatches folds slow tokens into the queue that they came with, where the waiting was the worse of the two.
func absorbLargeBatches(episodes []*episode) []*episode {
	queues := those(episodes, func(e *episode) bool { return e.cause == queueing })
	return slices.DeleteFunc(episodes, func(e *episode) bool {
		if e.cause != batchSize {
			return false
		}
		for _, queue := range queues {
			if 2*queue.overlap(e.span) >= e.length() && addedBy(queue.hits) >= addedBy(e.hits) {
				queue.followers = append(queue.followers, e)
				queue.followers = append(queue.followers, e.followers...)
				return true
			}
		}
		return false
	})
}

// allHits are the episode's own hits and those of its followers.
func (e *episode) allHits() []hit {
	all := slices.Clip(e.hits)
	for _, follower := range e.followers {
		all = append(all, follower.hits...)
	}
	return all
}

// requests returns the requests that the cause itself hit, in order of start.
func (e *episode) requests() []*request { return requestsOf(e.hits) }

// offenders returns the other requests that caused the hits, in order of start.
func (e *episode) offenders() []*request {
	var offenders []*request
	for _, h := range e.hits {
		if h.by != nil {
			offenders = append(offenders, h.by)
		}
	}
	return inOrderOnce(offenders)
}

// servers returns the seconds that the episode added on each server.
func (e *episode) servers() map[*server]float64 {
	added := map[*server]float64{}
	for _, h := range e.hits {
		added[h.server] += h.seconds
	}
	return added
}

func (e *episode) worstServer() *server {
	added := e.servers()
	return slices.MaxFunc(e.fleet.servers, func(a, b *server) int { return cmp.Compare(added[a], added[b]) })
}

// onlyServer is the condition that picks the episode's server, or "" if it has several or the run has one.
func (e *episode) onlyServer() string {
	if servers := slices.Collect(maps.Keys(e.servers())); len(servers) == 1 {
		return servers[0].name
	}
	return ""
}

func (e *episode) normal() *normal { return &e.worstServer().normal }

func requestsOf(hits []hit) []*request {
	requests := make([]*request, len(hits))
	for i, h := range hits {
		requests[i] = h.request
	}
	return inOrderOnce(requests)
}

func inOrderOnce(requests []*request) []*request {
	slices.SortFunc(requests, func(a, b *request) int { return cmp.Compare(a.order, b.order) })
	return slices.Compact(requests)
}

// startsOf is the span in which some requests, which are in order of start, arrived.
func startsOf(requests []*request) span {
	return span{requests[0].start, requests[len(requests)-1].start}
}

func spanOf(hits []hit) span {
	whole := hits[0].span
	for _, h := range hits {
		whole = whole.union(h.span)
	}
	return whole
}

func addedBy(hits []hit) float64 {
	var added float64
	for _, h := range hits {
		added += h.seconds
	}
	return added
}
