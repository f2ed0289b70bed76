package explain

import "slices"

// episodes gathers the hits of each cause, and folds side effects into the episodes that brought them about.
func (f *fleet) episodes() []*episode {
	var candidates, leaders []*episode
	for _, c := range causes {
		for _, group := range groupsOf(f.hits[c.id]) {
			candidates = append(candidates, f.gather(c, group)...)
		}
	}
	for _, e := range candidates {
		if e.matters() {
			e.cause.describe(e)
			leaders = append(leaders, e)
		}
	}
	for _, e := range candidates {
		if e.cause.follows == nil {
			continue
		}
		at := slices.IndexFunc(leaders, func(leader *episode) bool {
			return leader.cause != e.cause && e.cameWith(leader) && e.cause.follows(e, leader)
		})
		if at >= 0 {
			leaders[at].takeIn(e)
			leaders = slices.DeleteFunc(leaders, func(leader *episode) bool { return leader == e })
		}
	}
	return leaders
}

func (e *episode) takeIn(follower *episode) {
	e.followers = append(e.followers, follower)
	e.followers = append(e.followers, follower.followers...)
	e.reach = e.reach.union(follower.reach)
}

// cameWith reports whether an episode began during another or lies mostly within it, and on the same servers.
func (e *episode) cameWith(other *episode) bool {
	n := other.normal()
	reach := other.reach.widened(n.duration() + n.margin)
	if !reach.holds(e.from) && 2*reach.overlap(e.span) <= e.length() {
		return false
	}
	if shareOf(e.hits, func(h hit) bool { return other.servers[h.server] > 0 }) < 0.5 {
		return false
	}
	// A burst is a cause in its own right, unless it is the one behind the other episode too.
	return e.burstSender == nil || e.culprit == other.culprit
}

// isBacklogOf reports whether an episode is no more than the work that another left its server to catch up on.
func (e *episode) isBacklogOf(leader *episode) bool {
	switch leader.cause.burden {
	case overloads:
		// A few retries or preempted streams are no reason for a long queue.
		return 10*len(leader.hits) >= len(e.hits)
	case holdsUp:
		return e.worst <= 3*leader.worst
	default:
		return e.added <= leader.added
	}
}

// sayFollowers tells of the side effects that are counted in an episode.
func (e *episode) sayFollowers() {
	byCause := map[*cause][]hit{}
	for _, follower := range e.followers {
		byCause[follower.cause] = append(byCause[follower.cause], follower.hits...)
	}
	for _, c := range causes {
		hits := byCause[c]
		// A trifle is counted, but not worth a line.
		if 50*addedBy(hits) < e.added {
			continue
		}
		requests := count(len(requestsOf(hits)), "request")
		added := seconds(addedBy(hits))
		switch c {
		case queueing:
			e.say("With it came a queue, in which %s waited %s in all.", requests, added)
			e.sayQueue(newEpisode(c, e.fleet, hits).server, hits)
		case batchSize:
			e.say("The fuller batch slowed %s by %s in all.", requests, added)
		case longPrompt:
			e.say("Their own reading, which took %s in all, is counted here.", added)
		default:
			e.say("Another %s of delay to %s came at the same time, and is counted here.", added, requests)
		}
	}
}
