package explain

const serverPauseID = "server-pause"

// ordinaryWork claims the delays that are this server's normal way. No cause has that id, so they make no episode.
const ordinaryWork = "ordinary work"

var serverPause = &cause{
	id:    serverPauseID,
	looks: "all of a server's streams stop and resume together, and no request explains it",
	remedy: "Look at the server's host at that moment: garbage collection, CPU throttling, swapping, " +
		"compilation, or a stopped process.",
	find:     findServerPauses,
	describe: describeServerPauses,
	burden:   holdsUp,
	follows:  isPartOfSlowReplica,
	fewest:   2,
	weight:   5,
}

func findServerPauses(f *fleet) {
	for _, s := range f.servers {
		for i := range s.standstills {
			st := &s.standstills[i]
			switch {
			case st.claimed || !st.isPause(s):
			case len(st.stopped) > 0 && st.readingTime(s) >= st.length()/2:
				st.claim(f, ordinaryWork)
			default:
				st.claim(f, serverPauseID)
			}
		}
	}
}

func (st *standstill) isPause(s *server) bool {
	if len(st.stopped) > 0 {
		return st.stoppedTogether(&s.normal)
	}
	return len(st.held) > 1 && st.releasedTogether(s)
}

// readingTime is how long the server should have taken for the prompts that were there when it fell
// silent, and that it answered as it resumed. A few ordinary prompts in one step stop a slow server too.
func (st *standstill) readingTime(s *server) float64 {
	n := &s.normal
	step := n.outputMargin() / 2
	var tokens float64
	for _, r := range arrivals(s.requests, span{st.from - st.length() - n.margin, st.from + step}) {
		if r.hasOutput() && st.middle() < r.began && r.began < st.to+step {
			tokens += n.uncachedOf(r)
		}
	}
	return tokens * max(n.perToken, n.longPerToken)
}

func describeServerPauses(e *episode) {
	const mostListed = 3
	pauses := e.standstills()
	for _, st := range pauses[:min(len(pauses), mostListed)] {
		e.say("From %s the server sent nothing for %s, with %s running and %s waiting.",
			e.clock(st.from), seconds(st.length()), count(len(st.stopped), "stream"), count(len(st.held), "request"))
	}
	if len(pauses) > mostListed {
		e.say("It stopped %s in all, for up to %s.", count(len(pauses), "time"), seconds(quantile(pauses, 1, standstill.length)))
	}
	e.say("No long prompt explains it. A token usually takes %s.", seconds(e.normal().gap))
	if others := e.othersStopped(pauses); others > 0 {
		e.say("%s stopped at the same moment, so suspect what they share: the host, a gateway, the network or the recorder.", count(others, "other server"))
	} else {
		e.culprit = e.onlyServer()
	}
	e.show(e.requests(), e.onlyServer())
}

// othersStopped counts the other servers of the run that stood still during one of the pauses.
func (e *episode) othersStopped(pauses []standstill) int {
	paused := e.server
	others := 0
	for _, f := range e.fleet.timeline.fleets {
		others += countOf(f.servers, func(s *server) bool {
			shared := countOf(pauses, func(st standstill) bool { return len(overlapping(s.standstills, span{st.middle(), st.middle()})) > 0 })
			return s != paused && shared > 0
		})
	}
	return others
}
