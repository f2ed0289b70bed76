package explain

import "math"

const (
	batchSizeID = "batch-size"
	batchFewest = 6
)

var batchSize = &cause{
	id:    batchSizeID,
	looks: "every stream's gaps grow with the number of streams",
	remedy: "Add replicas, or admit fewer streams at a time (vLLM: --max-num-seqs; SGLang: --max-running-requests; " +
		"llama.cpp: -np), which trades slow tokens for a queue.",
	find:     findLargeBatches,
	describe: describeLargeBatches,
	fewest:   batchFewest,
	weight:   30,
	steady:   steadyIsWorkload,
	burden:   holdsUp,
	follows:  batchFollows,
}

func findLargeBatches(f *fleet) {
	for _, s := range f.servers {
		var crowded []hit
		for _, r := range s.requests {
			if r.isSlowerThan(s.normal.gap) && s.normal.isCrowded(r.load()) {
				crowded = append(crowded, outputHit(r, r.lateOutput))
			}
		}
		var surged, byChance []hit
		for during, hits := range stretches(crowded, 0) {
			// Chance alone fills a batch a little now and then, so a mild slowdown needs a clear surge.
			isSevere := quantile(hits, 0.75, hit.unclaimedPace) >= 2.5*s.normal.gap
			surge := s.surge(during)
			if surge < likelySurge || surge < clearSurge && !isSevere {
				byChance = append(byChance, hits...)
				continue
			}
			surged = append(surged, hits...)
			for _, h := range hits {
				f.claimOutput(batchSizeID, h)
			}
			// A new request waits a few of the batch's longer steps for its first token.
			for _, r := range arrivals(s.requests, during) {
				if r.waitedLate() && r.showsServerPace() && r.lateWait <= 5*r.pace() {
					f.claimWait(batchSizeID, waitHit(r, r.lateWait))
				}
			}
		}
		f.claimAsRoutine(byChance, surged)
	}
}

// claimAsRoutine takes the streams of chance crowds that are no slower than a surge showed such a crowd to make them.
// They are no episode, but their cause is not unknown either.
func (f *fleet) claimAsRoutine(byChance, surged []hit) {
	if len(surged) < batchFewest {
		return
	}
	perStream := median(surged, hit.paceLostPerStream)
	for _, h := range byChance {
		if h.paceLostPerStream() <= 1.5*perStream {
			h.routine = true
			f.claimOutput(batchSizeID, h)
		}
	}
}

// paceLostPerStream is how much longer a token took for each stream beyond the usual number.
func (h hit) paceLostPerStream() float64 {
	n := &h.server.normal
	return (h.pace() - n.gap) / (h.load() - n.streams)
}

// These are sizes of a surge, in standard deviations of the usual work.
const (
	likelySurge = 3
	clearSurge  = 6
)

// surge measures the extra work that came while a crowd of streams gathered. It is 0 if that is
// too little to explain the crowd: a server that slows down for a reason of its own gathers one too.
func (s *server) surge(during span) float64 {
	streams, reached := s.running.peak(during)
	rise := span{during.from - s.normal.duration(), reached}
	work := totalSteps(arrivals(s.requests, rise))
	rest := startsOf(s.requests).length() - startsOf(s.requests).overlap(rise)
	if rest <= 0 {
		return 0
	}
	// The rest of the run may be crowded too, so the calm streams bound what is usual. Work counts in usual replies.
	perReply := max(s.normal.steps, 1)
	usual := min((s.work-work)/perReply/rest, 1.5*s.normal.streams/s.normal.duration()) * rise.length()
	extra := work/perReply - usual
	if extra < 0.4*(float64(streams)-s.normal.streams) {
		return 0
	}
	return extra / math.Sqrt(usual+1)
}

// batchFollows gives slow tokens to the queue that they came with only if the waiting was the worse of the two.
func batchFollows(e, leader *episode) bool {
	if leader.cause.id == queueingID {
		return e.added <= leader.added
	}
	return leader.cause.id != unknownID && e.isBacklogOf(leader)
}

func describeLargeBatches(e *episode) {
	s := e.server
	streams, reached := s.running.peak(e.span)
	slowed := those(e.requests(), (*request).showsServerPace)
	pace := median(slowed, (*request).pace)
	load := median(slowed, (*request).load)
	e.say("Up to %s ran at a time, against %s usually. A token took a median of %s, against %s.",
		count(streams, "stream"), number(s.normal.streams), seconds(pace), seconds(s.normal.gap))
	if pace > 0 && s.normal.gap > 0 {
		e.say("The server made about %s tokens a second in all, against %s.", number(load/pace), number(s.normal.streams/s.normal.gap))
	}
	if !e.blameBurst(span{e.from, reached}) {
		e.blameOccupant()
	}
	e.show(slowed, e.onlyServer(), ranAsSlowly(slowed))
}
