package explain

import (
	"math"
	"sort"
)

// A standstill is a stretch in which a server had work and gave no output at all.
type standstill struct {
	span
	// idle is how long the server had had nothing to do before it.
	idle float64
	// stopped are the streams that were running, and held are the requests that were waiting.
	stopped, held []hit
	claimed       bool
}

// findStandstills looks for silences of the whole server that hurt somebody and that nothing has explained yet.
func (s *server) findStandstills() []standstill {
	silences := s.silences()
	margin := s.normal.outputMargin()
	for _, r := range s.requests {
		if r.waitedLate() {
			noteHeldBy(r, silences)
		}
		for i := range r.stalls {
			if !r.stalls[i].claimed && r.lateOutput >= margin {
				noteStoppedBy(r, &r.stalls[i], silences)
			}
		}
	}
	var found []standstill
	for _, silence := range silences {
		if len(silence.stopped) == 0 && len(silence.held) > 0 {
			// With no stream to show it, the standstill begins when somebody first has to wait.
			asked := max(silence.from, silence.held[0].start)
			silence.idle = asked - silence.from
			silence.from = asked
		}
		if len(silence.stopped)+len(silence.held) > 0 && silence.length() >= max(hiccup, margin) {
			found = append(found, silence)
		}
	}
	return found
}

// silences returns the long stretches without output, whether or not the server had work.
func (s *server) silences() []standstill {
	const instant = 1e-6
	var active gauge
	end := math.Inf(-1)
	for _, r := range s.requests {
		end = max(end, r.end)
		switch {
		case r.showsServerPace():
			from := r.first
			for i := range r.stalls {
				silence := r.silenceOf(&r.stalls[i])
				active.add(span{from, max(from, silence.from) + instant})
				from = silence.to
			}
			// The end of a stream that broke off in a silence is no sign of life.
			if from <= r.last+sameArrival {
				active.add(span{from, max(from, r.last) + instant})
			}
		case r.hasOutput():
			active.add(span{r.first, r.first + instant})
		}
	}
	active.finish()
	var silences []standstill
	for part, level := range active.levels(span{math.Inf(-1), end}) {
		if level == 0 && part.length() >= hiccup {
			silences = append(silences, standstill{span: part})
		}
	}
	return silences
}

// overlapping returns the silences, which are in order, that overlap a span.
func overlapping(silences []standstill, within span) []standstill {
	from := sort.Search(len(silences), func(i int) bool { return silences[i].to > within.from })
	to := sort.Search(len(silences), func(i int) bool { return silences[i].from >= within.to })
	return silences[from:max(from, to)]
}

func noteHeldBy(r *request, silences []standstill) {
	waiting := span{r.start, r.first}
	during := overlapping(silences, waiting)
	for i := range during {
		silence := &during[i]
		if shared := silence.overlap(waiting); shared >= r.server.normal.outputMargin() {
			h := hit{request: r, span: span{max(r.start, silence.from), min(r.first, silence.to)}, seconds: shared}
			silence.held = append(silence.held, h)
		}
	}
}

func noteStoppedBy(r *request, s *stall, silences []standstill) {
	quiet := r.silenceOf(s)
	during := overlapping(silences, quiet)
	for i := range during {
		if shared := during[i].overlap(quiet); shared >= hiccup/2 {
			during[i].stopped = append(during[i].stopped, hit{request: r, span: quiet, seconds: shared})
		}
	}
}

// slack is how far apart two moments may be and still count as together.
func (st *standstill) slack(n *normal) float64 { return max(n.margin, st.length()/5) }

// stoppedTogether reports whether most running streams fell silent at the start
// and went on at the end, or were given up before it.
func (st *standstill) stoppedTogether(n *normal) bool {
	around := st.widened(st.slack(n))
	together := those(st.stopped, func(h hit) bool { return around.holds(h.from) && around.holds(h.to) })
	if len(together) == 1 && len(st.held) == 0 && together[0].mayPause {
		return false
	}
	return 2*len(together) > len(st.stopped)
}

// releasedTogether reports whether the requests that waited on an idle server
// all began at the end, as far as it has room for them.
func (st *standstill) releasedTogether(s *server) bool {
	slack := st.slack(&s.normal)
	// Somebody who was already waiting while others were served is late for another reason.
	if st.held[0].start < st.from-slack {
		return false
	}
	served := those(st.held, func(h hit) bool { return h.hasOutput() })
	released := countOf(served, func(h hit) bool { return h.began <= st.to+slack })
	if released == 0 {
		return false
	}
	// Requests that are each delayed alike begin at the rate at which they came. A backlog begins in a rush.
	if byChance := slack / st.length(); byChance < 1 && surprise(released, len(served), byChance) >= unlikely {
		return true
	}
	if 5*released < 4*len(served) {
		return st.drainsInTurn(s, served)
	}
	// A few requests that are each delayed alike may end their waits together by chance. Then the next ones are as late.
	next := arrivals(s.requests, span{st.to, math.Inf(1)})
	next = next[:min(len(next), 3)]
	return countOf(next, func(r *request) bool { return r.lateWait >= st.length()/2 }) == 0
}

// drainsInTurn reports whether those who were not released at once found the server full.
func (st *standstill) drainsInTurn(s *server, served []hit) bool {
	drained := quantile(served, 1, func(h hit) float64 { return h.began })
	top := s.ceilingDuring(span{st.to + st.slack(&s.normal), drained})
	return top.holds() && float64(top.streams) > s.normal.streams
}

// claim gives the delays of a standstill to a cause.
func (st *standstill) claim(f *fleet, id string) {
	st.claimed = true
	for _, h := range st.stopped {
		h.seconds = explained(h.seconds, h.lateOutput)
		h.claimStalls(st.span)
		f.claimOutput(id, h)
	}
	for _, h := range st.held {
		h.seconds = explained(h.seconds, h.lateWait)
		f.claimWait(id, h)
	}
}

// standstills returns the standstills in which an episode's hits lie.
func (e *episode) standstills() []standstill {
	return those(overlapping(e.server.standstills, e.span), func(st standstill) bool { return st.claimed })
}
