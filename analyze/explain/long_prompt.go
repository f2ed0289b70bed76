package explain

import "fmt"

const longPromptID = "long-prompt"

var longPrompt = &cause{
	id:    longPromptID,
	looks: "requests wait in proportion to their own prompt, and harm nobody else",
	remedy: "Send less, or keep the start of the prompt the same so that it is cached. " +
		"A larger prefill batch (vLLM: --max-num-batched-tokens) helps these requests at the others' cost.",
	find:     findLongPrompts,
	describe: describeLongPrompts,
	fewest:   5,
	weight:   10,
	follows:  isReadingOf,
	steady:   steadyIsWorkload,
}

// readingDelay is how much of a late wait went into reading a long prompt, or 0.
func (r *request) readingDelay() float64 {
	n := &r.server.normal
	if !n.isLong(r) || r.lateWait < n.outputMargin() {
		return 0
	}
	predicted := n.longPerToken * n.uncachedOf(r)
	if r.statedPrefill > 0 {
		predicted = float64(r.statedPrefill)
	}
	if reading := explained(predicted, r.lateWait); reading >= n.outputMargin() {
		return reading
	}
	return 0
}

// hasOutsizePrompt reports whether a request gave its server far more to read than the run commonly does.
func (r *request) hasOutsizePrompt() bool {
	n := &r.server.normal
	return n.uncachedOf(r) > 3*n.largestUncached
}

func findLongPrompts(f *fleet) {
	for _, r := range f.requests {
		reading := r.readingDelay()
		if r.missedCache || reading == 0 {
			continue
		}
		r.reading = float32(reading)
		h := waitHit(r, reading)
		h.routine = !r.hasOutsizePrompt()
		f.claimWait(longPromptID, h)
	}
}

// isReadingOf reports whether long prompts are the ones that held others up.
func isReadingOf(e, leader *episode) bool {
	readers := leader.offenders()
	harmful := shareOf(e.hits, func(h hit) bool { return h.isAmong(readers) })
	return leader.cause.id == prefillInterferenceID && harmful >= 0.3
}

func describeLongPrompts(e *episode) {
	long := e.requests()
	n := e.normal()
	e.say("Their prompts had %s, against %s usually.", promptSizes(long), number(n.uncached))
	e.sayWaits(long)
	e.say("The server read %s prompt tokens a second.", number(median(long, func(r *request) float64 { return n.uncachedOf(r) / float64(r.reading) })))
	e.blameSender(long, "them")
	e.show(long, e.culprit, atLeastAsLong(long))
}

// promptSizes words the range of the requests' uncached tokens.
func promptSizes(requests []*request) string {
	size := func(r *request) float64 { return r.server.normal.uncachedOf(r) }
	sizes := between(number(quantile(requests, 0, size)), number(quantile(requests, 1, size))) + " uncached tokens"
	if countOf(requests, func(r *request) bool { return r.prompt == unknownCount }) > 0 {
		return "about " + sizes + ", going by their bytes"
	}
	return sizes
}

// atLeastAsLong is the condition that picks prompts as long as these, or "" if some have no count.
func atLeastAsLong(requests []*request) string {
	shortest := quantile(requests, 0, func(r *request) float64 { return float64(r.prompt) })
	if shortest == unknownCount {
		return ""
	}
	return fmt.Sprintf("input_tokens>=%.0f", shortest)
}
