package explain

import (
	"maps"
	"slices"
)

const slowReplicaID = "slow-replica"

var slowReplica = &cause{
	id:    slowReplicaID,
	looks: "one upstream or label is slower than its peers under like load",
	remedy: "Drain it, and look at its host: GPU clocks and errors, neighbours, and settings that differ. " +
		"Balancing by open requests (nginx: least_conn) sends it less meanwhile.",
	find:     findSlowReplicas,
	describe: describeSlowReplica,
	fewest:   5,
	weight:   15,
	burden:   overloads,
	follows:  isCatchingUp,
}

// A replica is a server, or the requests with one value of a label that may stand for one.
type replica struct {
	name     string
	requests []*request
	isMember func(*request) bool
	// server is nil for a label.
	server *server
	// peers is how many others like it there are.
	peers int
	// slowShare is the share of its streams that must be slow.
	slowShare float64
}

func findSlowReplicas(f *fleet) {
	// A server that is slow throughout has a slow normal, so all are held to the best.
	gap := f.normal.gap
	for _, s := range f.servers {
		gap = min(gap, s.normal.gap)
	}
	if gap == 0 {
		return
	}
	for _, s := range f.servers {
		if len(f.servers) > 1 && s.name != "" {
			isMember := func(r *request) bool { return r.server == s }
			replica{name: s.name, requests: s.requests, isMember: isMember, server: s, peers: len(f.servers) - 1, slowShare: 0.6}.claim(f, gap)
		}
	}
	const mostReplicas = 32
	known := &f.timeline.attributes
	for _, a := range slices.Sorted(maps.Keys(f.counts)) {
		values := known.values[known.all[a].field]
		if known.all[a].namesServer || values < 2 || values > mostReplicas {
			continue
		}
		isMember := func(r *request) bool { return r.has(a) }
		replica{name: known.condition(a), requests: those(f.requests, isMember), isMember: isMember, peers: values - 1, slowShare: 0.8}.claim(f, gap)
	}
}

func (p replica) claim(f *fleet, gap float64) {
	var slow []hit
	for _, r := range p.requests {
		if r.isSlowerThan(gap) {
			slow = append(slow, outputHit(r, 0))
		}
	}
	for _, hits := range stretches(slow, 5*f.normal.duration()) {
		if len(hits) < 5 {
			continue
		}
		peerPace, isSlower := p.compare(f, hits)
		if !isSlower {
			continue
		}
		for _, h := range hits {
			h.seconds = (h.unclaimedPace() - peerPace) * float64(h.steps)
			h.group = p.name
			if h.seconds > 0 {
				f.claimOutput(slowReplicaID, h)
				// Later causes measure against the server's own normal, which may be the slow pace.
				h.lateOutput = 0
			}
		}
	}
}

// compare holds a replica against its peers in the time when its slow streams arrived.
func (p replica) compare(f *fleet, slow []hit) (peerPace float64, isSlower bool) {
	during := startsOf(requestsOf(slow))
	isPaced := func(r *request) bool { return r.showsServerPace() && r.steps >= 4 }
	own := those(arrivals(p.requests, during), isPaced)
	all := arrivals(f.requests, during)
	drawn := spread(all, 2000)
	peers := those(drawn, func(r *request) bool { return isPaced(r) && !p.isMember(r) })
	if len(peers) < 5 {
		return 0, false
	}
	peerPace = quantile(peers, 0.4, (*request).unclaimedPace)
	if shareOf(own, func(r *request) bool { return r.unclaimedPace() >= slowPace*peerPace }) < p.slowShare {
		return 0, false
	}
	// A slow server has more streams open just because it is slow, so its load is
	// judged by the tokens asked of it, or by the streams that found it calm.
	askedOfEach := totalSteps(peers) * float64(len(all)) / float64(len(drawn)) / float64(p.peers)
	slowWhenCalm := shareOf(slow, func(h hit) bool { return !f.normal.isCrowded(h.load()) })
	if slowWhenCalm >= 0.3 {
		return peerPace, true
	}
	hadSurge := p.server != nil && p.server.surge(spanOf(slow)) >= clearSurge
	return peerPace, totalSteps(own) <= 2*askedOfEach && !hadSurge
}

// isCatchingUp reports whether a replica was slow only because it had been held up.
func isCatchingUp(e, leader *episode) bool {
	return leader.cause.burden != leavesAlone && e.added <= leader.added
}

// isPartOfSlowReplica reports whether some silences are only the longest steps of a replica that was slow anyway.
func isPartOfSlowReplica(e, leader *episode) bool {
	return leader.cause.id == slowReplicaID && 4*e.added <= leader.added
}

func totalSteps(requests []*request) float64 {
	var total float64
	for _, r := range requests {
		total += float64(max(r.steps, 0))
	}
	return total
}

func describeSlowReplica(e *episode) {
	e.culprit = e.hits[0].group
	slow := e.requests()
	var own, peers []*request
	for _, r := range arrivals(e.fleet.requests, startsOf(slow)) {
		switch {
		case !r.showsServerPace():
		case e.isCulprit(r):
			own = append(own, r)
		default:
			peers = append(peers, r)
		}
	}
	e.say("The %s with %s got a token every %s. In the same time, the %s on its peers got one every %s.",
		count(len(own), "stream"), e.culprit, seconds(median(own, (*request).pace)), number(float64(len(peers))), seconds(median(peers, (*request).pace)))
	e.say("Their first tokens took a median of %s, against %s.", seconds(median(own, (*request).wait)), seconds(median(peers, (*request).wait)))
	e.showGroups(slow)
}
