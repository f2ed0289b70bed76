package explain

import (
	"cmp"
	"slices"
)

// An episode is a stretch of a run in which one cause delayed many requests.
type episode struct {
	cause *cause
	fleet *fleet
	// span covers the cause's own hits, and reach those of its followers too.
	span
	reach span
	hits  []hit
	// added is the seconds of the hits in all, and worst is the most that one request lost.
	added, worst float64
	// servers are those that it hit, and server is the one that it hit hardest.
	servers map[*server]float64
	server  *server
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
	// burstSender is set if one sender's burst began the episode.
	burstSender *attribute
}

func newEpisode(c *cause, f *fleet, hits []hit) *episode {
	e := &episode{cause: c, fleet: f, span: spanOf(hits), hits: hits, added: addedBy(hits), servers: map[*server]float64{}}
	e.reach = e.span
	for _, h := range hits {
		e.servers[h.server] += h.seconds
		if e.server == nil || e.servers[h.server] > e.servers[e.server] {
			e.server = h.server
		}
	}
	for _, delay := range delaysOf(hits) {
		e.worst = max(e.worst, delay)
	}
	return e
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

// onlyServer is the condition that picks the episode's server, or "" if it has several or the run has one.
func (e *episode) onlyServer() string {
	if len(e.servers) > 1 {
		return ""
	}
	return e.server.name
}

func (e *episode) normal() *normal { return &e.server.normal }

func requestsOf(hits []hit) []*request {
	requests := make([]*request, len(hits))
	for i, h := range hits {
		requests[i] = h.request
	}
	return inOrderOnce(requests)
}

func byOrder(a, b *request) int { return cmp.Compare(a.order, b.order) }

func inOrderOnce(requests []*request) []*request {
	slices.SortFunc(requests, byOrder)
	return slices.Compact(requests)
}

// isAmong reports whether a request is one of some that are in order of start.
func (r *request) isAmong(requests []*request) bool {
	_, found := slices.BinarySearchFunc(requests, r, byOrder)
	return found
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

// delaysOf returns the seconds that each request lost to some hits.
func delaysOf(hits []hit) map[*request]float64 {
	delays := make(map[*request]float64, len(hits))
	for _, h := range hits {
		delays[h.request] += h.seconds
	}
	return delays
}
