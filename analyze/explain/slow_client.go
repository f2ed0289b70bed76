package explain

const slowClientID = "slow-client"

var slowClient = &cause{
	id:       slowClientID,
	looks:    "the recorder waited for the client to read",
	remedy:   "Have the client read the stream apart from the work that it does on it. The server is not at fault.",
	find:     findSlowClients,
	describe: describeSlowClients,
	fewest:   3,
	weight:   15,
}

// isHeldByClient reports whether the times of a stream are its client's rather than its server's.
func (r *request) isHeldByClient() bool {
	return float64(r.blocked) >= max(shortestDelay, (r.end-r.start)/10)
}

func findSlowClients(f *fleet) {
	for _, r := range f.requests {
		if !r.isHeldByClient() {
			continue
		}
		// The server works on while the recorder is blocked, so not all of that time is lost.
		lost := float64(r.blocked)
		if r.server.normal.gap > 0 {
			lost = min(lost, r.lateOutput)
		}
		if lost >= r.server.normal.outputMargin() {
			f.claimOutput(slowClientID, outputHit(r, lost))
		}
		r.lateOutput = 0
		r.stalls = nil
	}
}

func describeSlowClients(e *episode) {
	var blocked, total float64
	held := e.requests()
	for _, r := range held {
		blocked += float64(r.blocked)
		total += r.end - r.start
	}
	e.say("The recorder waited for the client to read during %s of the %s that these requests took.", seconds(blocked), seconds(total))
	if gap := e.normal().gap; gap > 0 {
		e.say("They got a token every %s; the server makes one every %s.", seconds(median(held, (*request).pace)), seconds(gap))
	}
	e.blameSender(held, "them")
	e.show(held, e.culprit)
}
