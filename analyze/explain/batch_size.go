package explain

import "math"

const batchSizeID = "batch-size"

var batchSize = &cause{
	id:    batchSizeID,
	looks: "every stream's gaps grow with the number of streams",
	remedy: "Add replicas, or admit fewer streams at a time (vLLM: --max-num-seqs; SGLang: --max-running-requests; " +
		"llama.cpp: -np), which trades slow tokens for a queue.",
	find:      findLargeBatches,
	describe:  describeLargeBatches,
	fewest:    6,
	weight:    30,
	steady:    steadyIsWorkload,
	canFollow: true,
}

func findLargeBatches(f *fleet) {
	for _, s := range f.servers {
		var crowded []hit
		for _, r := range s.requests {
			if r.isSlowerThan(s.normal.gap) && s.normal.isCrowded(r.load()) {
				crowded = append(crowded, outputHit(r, r.lateOutput))
			}
		}
		work := totalSteps(s.requests)
		for during, hits := range stretches(crowded, 0) {
			if !s.hadSurge(during, work) {
				continue
			}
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
	}
}

// hadSurge reports whether a crowd of streams came from more work arriving. A
// server that slows down for a reason of its own gathers a crowd too.
func (s *server) hadSurge(during span, allWork float64) bool {
	streams, reached := s.running.peak(during)
	rise := span{during.from - s.normal.duration(), reached}
	work := totalSteps(arrivals(s.requests, rise))
	rest := startsOf(s.requests).length() - startsOf(s.requests).overlap(rise)
	if rest <= 0 {
		return false
	}
	// The rest of the run may be crowded too, so the calm streams bound what is usual. Work counts in usual replies.
	perReply := max(s.normal.steps, 1)
	usual := min((allWork-work)/perReply/rest, 1.5*s.normal.streams/s.normal.duration()) * rise.length()
	extra := work/perReply - usual
	return extra >= 3*math.Sqrt(usual) && extra >= 0.4*(float64(streams)-s.normal.streams)
}

func describeLargeBatches(e *episode) {
	s := e.worstServer()
	streams, reached := s.running.peak(e.span)
	slowed := those(e.requests(), (*request).showsServerPace)
	pace := median(slowed, (*request).pace)
	load := median(slowed, (*request).load)
	e.say("Up to %s ran at a time, against %s usually. A token took a median of %s, against %s.",
		count(streams, "stream"), number(s.normal.streams), seconds(pace), seconds(s.normal.gap))
	e.say("The server made about %s tokens a second in all, against %s.", number(load/pace), number(s.normal.streams/s.normal.gap))
	if !e.blameBurst(span{e.from, reached}) {
		e.blameOccupant()
	}
	e.show(slowed, e.onlyServer(), ranAsSlowly(slowed))
}
