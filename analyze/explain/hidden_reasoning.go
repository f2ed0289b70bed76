package explain

const hiddenReasoningID = "hidden-reasoning"

var hiddenReasoning = &cause{
	id:       hiddenReasoningID,
	looks:    "the wait is reasoning tokens that are counted and not streamed",
	remedy:   "Lower the reasoning effort or budget (reasoning_effort; llama.cpp: --reasoning-budget), or stream the reasoning.",
	find:     findHiddenReasoning,
	describe: describeHiddenReasoning,
	fewest:   3,
	weight:   15,
	steady:   steadyIsWorkload,
}

func findHiddenReasoning(f *fleet) {
	for _, r := range f.requests {
		if r.hidden == 0 || !r.waitedLate() {
			continue
		}
		// Under load the unseen tokens are as slow as the ones that follow.
		gap := r.server.normal.gap
		if r.showsServerPace() && len(r.stalls) == 0 {
			gap = max(gap, r.pace())
		}
		thinking := explained(float64(r.hidden)*gap, r.lateWait)
		if thinking >= r.server.normal.margin {
			f.claimWait(hiddenReasoningID, waitHit(r, thinking))
		}
	}
}

func describeHiddenReasoning(e *episode) {
	thinkers := e.requests()
	tokens := median(thinkers, func(r *request) float64 { return float64(r.hidden) })
	gap := e.normal().gap
	e.say("Usage counts a median of %s reasoning tokens that were not streamed. At the usual %s a token, those take %s.",
		number(tokens), seconds(gap), seconds(tokens*gap))
	e.sayWaits(thinkers)
	e.blameSender(thinkers, "them")
	e.show(thinkers, e.culprit, "reasoning_tokens>0")
}
