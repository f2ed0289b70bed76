package explain

const unknownID = "unknown"

var unknown = &cause{
	id:    unknownID,
	looks: "clearly slower than the run's own normal, and none of the other causes fits",
	remedy: "The tape does not show why. For this time, look at the load on the server's host, at the logs of the server " +
		"and of any gateway or guardrail in front of it, and at traffic that did not pass this recorder.",
	find:     findUnknown,
	describe: describeUnknown,
	fewest:   5,
	weight:   15,
	steady:   steadyIsNoise,
	follows:  (*episode).isBacklogOf,
}

func findUnknown(f *fleet) {
	for _, r := range f.requests {
		n := &r.server.normal
		if r.waitedLate() && r.lateWait >= hiccup {
			f.claimWait(unknownID, waitHit(r, r.lateWait))
		}
		if !r.outputWasLate() || r.lateOutput < hiccup {
			continue
		}
		stalled := r.unclaimedSilence()
		switch {
		case r.mayPause && r.lateOutput-stalled < hiccup:
			// The model was reasoning or calling a tool, for all that the tape shows.
		case r.unclaimedPace() >= 2*n.gap || stalled >= max(hiccup, 2*n.outputMargin()):
			f.claimOutput(unknownID, outputHit(r, r.lateOutput))
		}
	}
}

// unclaimedSilence adds up the long silences of a stream that no cause has explained.
func (r *request) unclaimedSilence() float64 {
	var total float64
	for i := range r.stalls {
		silence := r.silenceOf(&r.stalls[i]).length()
		if !r.stalls[i].claimed && silence >= hiccup {
			total += silence
		}
	}
	return total
}

func describeUnknown(e *episode) {
	s := e.server
	waited := requestsOf(those(e.hits, func(h hit) bool { return h.from < h.first }))
	slowed := requestsOf(those(e.hits, func(h hit) bool { return h.from >= h.first }))
	if 4*len(waited) >= len(slowed) {
		e.sayWaits(waited)
	}
	if 4*len(slowed) >= len(waited) {
		e.say("%s got a token every %s, against %s usually.", count(len(slowed), "stream"), seconds(median(slowed, (*request).pace)), seconds(s.normal.gap))
	}
	late := e.requests()
	if spared := len(arrivals(e.fleet.requests, startsOf(late))) - len(late); spared > 0 {
		e.say("%s that came in the same time did not suffer this.", count(spared, "other request"))
	}
	e.say("A median of %s ran beside each, against %s usually, and prompts had %s uncached tokens, against %s.",
		count(int(median(late, func(r *request) float64 { return float64(r.server.running.at(r.began)) })), "stream"),
		number(s.normal.streams), number(median(late, s.normal.uncachedOf)), number(s.normal.uncached))
	e.blameAny(late)
	if len(waited) >= len(slowed) {
		e.show(waited, e.culprit, waitedAsLong(waited))
	} else {
		e.show(slowed, e.culprit, ranAsSlowly(slowed))
	}
}
