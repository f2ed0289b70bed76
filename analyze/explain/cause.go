package explain

// A cause is one reason for slowness.
type cause struct {
	id string
	// looks says what the tape shows.
	looks  string
	remedy string

	// find claims the delays that the cause explains. Causes run in the order of
	// the list, and each sees only the delays that those before it left.
	find func(*fleet)
	// describe gives the evidence for an episode, and its culprit.
	describe func(*episode)

	// An episode hits at least fewest requests, and adds at least weight times their margin of lateness in all.
	fewest int
	weight float64
	// steady says what to make of delays that go on through the whole run.
	steady steadiness
	// burden is what the cause does to the rest of its server's work.
	burden burden
	// follows reports whether an episode is a side effect of another that it came
	// with, which then takes it in. It is nil for a cause that nothing brings about.
	follows func(e, leader *episode) bool
}

type burden uint8

const (
	// leavesAlone causes delay only the requests that they hit.
	leavesAlone burden = iota
	// holdsUp causes stop a server for a time, and leave it a backlog of that size.
	holdsUp
	// overloads causes leave a server short of capacity, so that what follows may be worse than the cause itself.
	overloads
)

type steadiness uint8

const (
	// steadyIsFault delays make an episode however long they go on.
	steadyIsFault steadiness = iota
	// steadyIsWorkload delays make an episode only where they are more common than in the rest of the run.
	steadyIsWorkload
	// steadyIsNoise is like steadyIsWorkload, except that delays which are both common and large make an episode.
	steadyIsNoise
)

// causes are in the order in which they claim. Delivery comes first, since it
// fakes stalls; then what a request did to itself; then what a server did to
// all its streams; then load, which any of the others can raise.
var causes = []*cause{
	slowClient,
	buffering,
	hiddenReasoning,
	cacheMiss,
	longPrompt,
	retries,
	prefillInterference,
	coldStart,
	serverPause,
	preemption,
	slowReplica,
	batchSize,
	queueing,
	unknown,
}

// A Cause describes one reason for slowness.
type Cause struct{ ID, Looks, Remedy string }

// Causes lists every cause.
func Causes() []Cause {
	list := make([]Cause, len(causes))
	for i, c := range causes {
		list[i] = Cause{ID: c.id, Looks: c.looks, Remedy: c.remedy}
	}
	return list
}

// A hit is a delay to one request that a cause has claimed.
type hit struct {
	*request
	// span is when the delay happened, and seconds is how much it added.
	span
	seconds float64
	// by is the other request that caused the delay, if one did.
	by *request
	// group keeps the hits of different culprits in different episodes.
	group string
	// routine means that the delay comes from what this run usually sends.
	routine bool
}

// claimWait takes a delay out of what is unexplained before a request's first output.
func (f *fleet) claimWait(id string, h hit) {
	h.lateWait = max(0, h.lateWait-h.seconds)
	f.hits[id] = append(f.hits[id], h)
}

// claimOutput takes a delay out of what is unexplained after a request's first output.
func (f *fleet) claimOutput(id string, h hit) {
	h.lateOutput = max(0, h.lateOutput-h.seconds)
	f.hits[id] = append(f.hits[id], h)
}

// explained returns how much of a delay is due to something that should have
// taken the predicted time. Predictions are rough, so one that is near enough takes it all.
func explained(predicted, delay float64) float64 {
	if delay <= 2*predicted {
		return delay
	}
	return predicted
}

// waitHit is a delay at the end of a request's wait.
func waitHit(r *request, seconds float64) hit {
	return hit{request: r, span: span{r.first - seconds, r.first}, seconds: seconds}
}

// outputHit is a delay that is spread over a request's output.
func outputHit(r *request, seconds float64) hit {
	return hit{request: r, span: span{r.first, r.occupancy().to}, seconds: seconds}
}
