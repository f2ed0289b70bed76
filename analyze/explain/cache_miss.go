package explain

const cacheMissID = "cache-miss"

var cacheMiss = &cause{
	id:    cacheMissID,
	looks: "the share of cached prompt tokens falls, and TTFT rises with the uncached ones",
	remedy: "Look for a change at the start of the prompts, such as a timestamp or reordered tools, and for a restart, " +
		"a full cache, or routing that no longer keeps a conversation on one server.",
	find:     findCacheMisses,
	describe: describeCacheMisses,
	fewest:   5,
	weight:   15,
	steady:   steadyIsWorkload,
	burden:   overloads,
}

func findCacheMisses(f *fleet) {
	const cacheInUse = 0.3
	for _, r := range f.requests {
		n := &r.server.normal
		if n.cachedShare < cacheInUse || r.cached == unknownCount || r.cachedShare() > n.cachedShare/2 {
			continue
		}
		// A prompt that is larger than any before could not have been cached.
		if n.promptOf(r) > 2*n.largestPrompt {
			continue
		}
		if reading := r.readingDelay(); reading > 0 {
			r.missedCache = true
			r.reading = float32(reading)
			f.claimWait(cacheMissID, waitHit(r, reading))
		}
	}
}

func describeCacheMisses(e *episode) {
	n := e.normal()
	missed := those(e.requests(), func(r *request) bool { return r.missedCache })
	if len(missed) == 0 {
		missed = e.offenders()
	}
	e.say("A median of %s of each prompt was cached, against %s usually. That left %s tokens to read, against %s.",
		percent(median(missed, (*request).cachedShare)), percent(n.cachedShare), number(median(missed, n.uncachedOf)), number(n.uncached))
	e.sayWaits(missed)
	if others := len(e.requests()) - len(missed); others > 0 {
		e.say("Reading them held up %s.", count(others, "other request"))
	}
	e.blameAny(missed)
	e.show(missed, e.culprit, waitedAsLong(missed))
}
