package explain

import (
	"net/http"
	"slices"
)

const retriesID = "retries"

var retries = &cause{
	id:    retriesID,
	looks: "the same requests come again after their clients gave up, and add to the load",
	remedy: "Cure the first failure. Keep client time-outs above the slowest good reply, " +
		"retry in one layer only, and back off with jitter.",
	find:     findRetries,
	describe: describeRetries,
	fewest:   5,
	weight:   15,
	burden:   overloads,
}

const (
	// longestBackoff is the most seconds that a client is taken to wait before it tries again.
	longestBackoff = 60
	// A client may send its retry this many seconds before the recorder sees it hang up.
	hangUpLag = 0.05
)

// invitesRetry reports whether a request ended in a way that clients try again after.
func (r *request) invitesRetry() bool {
	switch int(r.status) {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default:
		return r.isUnserved() && (r.status < 400 || r.status >= 500)
	}
}

func findRetries(f *fleet) {
	attempts := map[uint64][]*request{}
	for _, r := range f.requests {
		if r.bodyHash != 0 && r.invitesRetry() {
			attempts[r.bodyHash] = nil
		}
	}
	var order []uint64
	for _, r := range f.requests {
		earlier, hasFailed := attempts[r.bodyHash]
		if !hasFailed {
			continue
		}
		if earlier == nil {
			order = append(order, r.bodyHash)
		}
		attempts[r.bodyHash] = append(earlier, r)
	}
	for _, body := range order {
		claimRetries(f, attempts[body])
	}
}

// claimRetries looks through requests with one body. Each attempt that was
// retried cost its client the time until the next one began.
func claimRetries(f *fleet, same []*request) {
	// Benchmarks and probes send one body over and over, and only a header tells their retries.
	isCommon := false
	for i, r := range same[1:] {
		isCommon = isCommon || same[i].outcome == succeeded || r.start < same[i].end-hangUpLag
	}
	var unanswered []*request
	for _, r := range same {
		for len(unanswered) > 0 && r.start-unanswered[0].end > longestBackoff {
			unanswered = unanswered[1:]
		}
		mayBeRetry := r.retry == markedRetry || r.retry == unmarked && !isCommon
		if mayBeRetry && len(unanswered) > 0 && unanswered[0].end-hangUpLag <= r.start {
			before := unanswered[0]
			unanswered = unanswered[1:]
			f.claimWait(retriesID, hit{request: before, span: span{before.start, r.start}, seconds: r.start - before.start, by: r})
			before.lateOutput = 0
		}
		if r.invitesRetry() {
			unanswered = append(unanswered, r)
		}
	}
}

func describeRetries(e *episode) {
	retried := e.requests()
	tries := map[uint64]int{}
	most := 0
	for _, r := range retried {
		tries[r.bodyHash]++
		most = max(most, tries[r.bodyHash])
	}
	e.say("%s came again with the same body, %s in all and up to %s each, a median of %s after the attempt before had ended.",
		count(len(tries), "request"), count(len(e.hits), "time"), number(float64(most)),
		seconds(median(e.hits, func(h hit) float64 { return max(0, h.by.start-h.end) })))

	abandoned := those(retried, func(r *request) bool { return r.outcome == gaveUp })
	if len(abandoned) > 0 {
		e.say("Clients gave up on %s of those attempts, after a median of %s.",
			number(float64(len(abandoned))), seconds(median(abandoned, func(r *request) float64 { return r.end - r.start })))
	}
	if refused := those(retried, func(r *request) bool { return r.outcome == failed }); len(refused) > 0 {
		e.say("%s of those attempts failed%s.", number(float64(len(refused))), commonStatus(refused))
	}
	sent := arrivals(e.fleet.requests, e.span)
	e.say("Retries were %s of the %s in that time.", percent(float64(len(e.hits))/float64(len(sent))), count(len(sent), "request"))

	e.retriesOf = e.offenders()
	_, worst := e.server.waiting.peak(e.span)
	if !e.blameBurst(span{e.from, worst}) {
		e.blameSender(retried, "the retried requests")
	}
	e.show(retried, "result!=ok")
}

// commonStatus words the error status that most of the requests got, if most got one.
func commonStatus(requests []*request) string {
	status := median(requests, func(r *request) float64 { return float64(r.status) })
	same := slices.DeleteFunc(slices.Clone(requests), func(r *request) bool { return float64(r.status) != status })
	if status < 400 || 2*len(same) <= len(requests) {
		return ""
	}
	return ", " + number(float64(len(same))) + " with status " + number(status)
}
