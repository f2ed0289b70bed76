package explain

import (
	"fmt"

	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/formats/printable"
)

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
		cachedLess := n.cachedShare >= cacheInUse && r.cached != unknownCount && r.cachedShare() <= n.cachedShare/2
		// A prompt that is larger than any before could not have been cached.
		seemsMissed := cachedLess && n.promptOf(r) <= 2*n.largestPrompt
		provenMissed := r.cacheBreak != nil && 2*float64(r.cacheBreak.Tokens) >= n.uncachedOf(r)
		if !seemsMissed && !provenMissed {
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
	if breaks := describeBreaks(missed); breaks != "" {
		e.say("%s", breaks)
	}
	e.sayWaits(missed)
	if others := len(e.requests()) - len(missed); others > 0 {
		e.say("Reading them held up %s.", count(others, "other request"))
	}
	e.blameAny(missed)
	e.show(missed, e.culprit, waitedAsLong(missed))
}

// describeBreaks tells of the requests that lost their conversation's cache, and the cause that lost most. It is "" if none did.
func describeBreaks(requests []*request) string {
	broken := those(requests, func(r *request) bool { return r.cacheBreak != nil })
	if len(broken) == 0 {
		return ""
	}
	var total int64
	lostTo := map[string]int64{}
	worst := broken[0].cacheBreak
	for _, r := range broken {
		total += r.cacheBreak.Tokens
		lostTo[r.cacheBreak.Cause] += r.cacheBreak.Tokens
		if lostTo[r.cacheBreak.Cause] > lostTo[worst.Cause] {
			worst = r.cacheBreak
		}
	}
	cause := worst.Cause
	if worst.At != nil {
		cause += ", at " + *worst.At
	}
	return fmt.Sprintf("%s lost %s that their conversations had cached; the largest cause is %s. %s",
		count(len(broken), "turn"), printable.Count(total, "token"), cause, conversation.Explain(worst.Cause).Remedy)
}
