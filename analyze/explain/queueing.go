package explain

import "math"

const queueingID = "queueing"

var queueing = &cause{
	id:    queueingID,
	looks: "a fixed number of streams produce; the others get their first token as those end",
	remedy: "Limit the concurrency of whoever fills the server, or add replicas or slots " +
		"(vLLM: --max-num-seqs; SGLang: --max-running-requests; llama.cpp: -np; Ollama: OLLAMA_NUM_PARALLEL).",
	find:     findQueues,
	describe: describeQueue,
	fewest:   4,
	weight:   50,
	burden:   holdsUp,
	follows:  queueFollows,
}

func findQueues(f *fleet) {
	for _, s := range f.servers {
		var waiters []hit
		for _, r := range s.requests {
			if r.waitedLate() {
				to := r.began - float64(r.reading)
				waiters = append(waiters, hit{request: r, span: span{min(to, max(r.start, to-r.lateWait)), to}, seconds: r.lateWait})
			}
		}
		if len(waiters) == 0 {
			continue
		}
		overtaken := s.overtaken()
		for during, hits := range stretches(waiters, 0) {
			inOrder := shareOf(hits, func(h hit) bool { return overtaken(h.request) }) <= 0.25
			isQueue := s.waitsForSlots(during, hits, inOrder) || inOrder && (s.waitsForRoom(during, hits) || s.waitsForPrompts(during, hits))
			for _, h := range hits {
				if isQueue || float64(h.statedQueue) >= h.seconds/2 {
					f.claimWait(queueingID, h)
				}
			}
		}
	}
}

// waitsForSlots reports whether the server ran a fixed number of streams, and the waiting requests began as those ended.
func (s *server) waitsForSlots(during span, waiters []hit, inOrder bool) bool {
	top := s.ceilingDuring(during)
	if !top.holds() || float64(top.streams) < s.normal.streams {
		return false
	}
	// A queue with priorities is not in order, and then the server must be visibly fuller than usual.
	if !inOrder && float64(top.streams) < 1.3*s.normal.streams {
		return false
	}
	served := those(waiters, func(h hit) bool { return h.hasOutput() && h.streamed })
	return len(served) == 0 || shareOf(served, func(h hit) bool { return s.followsAnEnd(h.request) }) >= 0.6
}

// waitsForRoom reports whether the server was far fuller than chance makes it. One
// that is limited by memory runs more or fewer streams according to their size.
func (s *server) waitsForRoom(during span, waiters []hit) bool {
	usual := s.normal.streams
	return len(waiters) >= 4 && s.ceilingDuring(during).mean >= usual+2*math.Sqrt(usual)
}

// waitsForPrompts reports whether so many requests came at once that they waited for each other's prompts to be read.
func (s *server) waitsForPrompts(during span, waiters []hit) bool {
	came := arrivals(s.requests, during.widened(s.normal.margin))
	if len(waiters) < 4 || len(came) == 0 {
		return false
	}
	usual := float64(len(s.requests)) * during.length() / max(startsOf(s.requests).length(), during.length())
	peak, _ := s.waiting.peak(during)
	atOnce := float64(peak) >= max(8, 2*usual) || s.requests[0] == came[0] && peak >= 8
	return atOnce && float64(len(came))*s.normal.wait >= during.length()
}

// queueFollows lets a large batch take in a queue only if the queue is a trifle, or if no
// limit on streams explains it: then the requests waited for the batch's longer steps.
func queueFollows(e, leader *episode) bool {
	if leader.cause.id != batchSizeID {
		return leader.cause.id != unknownID && e.isBacklogOf(leader)
	}
	during, waiters := longestWait(e.server, e.hits)
	return 10*e.added <= leader.added || e.added <= leader.added && !e.server.waitsForSlots(during, waiters, true)
}

// longestWait returns the longest stretch in which some of the hits waited on a server, and those hits.
func longestWait(s *server, hits []hit) (longest span, waiters []hit) {
	for during, stretch := range stretches(those(hits, func(h hit) bool { return h.server == s }), 0) {
		if during.length() >= longest.length() {
			longest = during
			waiters = stretch
		}
	}
	return longest, waiters
}

func describeQueue(e *episode) {
	s := e.server
	e.sayQueue(s, e.hits)
	waiters := e.requests()
	e.sayWaits(waiters)
	if stated := median(waiters, func(r *request) float64 { return float64(r.statedQueue) }); stated > 0 {
		e.say("The server itself reports a median of %s in its queue.", seconds(stated))
	}
	_, worst := s.waiting.peak(e.span)
	blamed := e.blameBurst(span{e.from, worst}) || e.blameOccupant()
	if !blamed && e.overlap(e.fleet.span) >= 0.8*e.fleet.span.length() {
		e.say("The server was full for nearly the whole run: it was sent more than it can serve.")
	}
	e.show(waiters, e.onlyServer(), waitedAsLong(waiters))
}

// sayQueue describes the longest stretch in which some of the hits waited on a server.
func (e *episode) sayQueue(s *server, hits []hit) {
	longest, waiters := longestWait(s, hits)
	waiting, _ := s.waiting.peak(longest)
	top := s.ceilingDuring(longest)
	if !top.holds() {
		e.say("The server ran up to %s at a time, with no fixed limit in sight, and up to %s waited.", count(top.streams, "stream"), number(float64(waiting)))
		return
	}
	e.say("The server ran %s at a time, and up to %s waited.", count(top.streams, "stream"), number(float64(waiting)))
	served := those(waiters, func(h hit) bool { return h.hasOutput() && h.streamed })
	if prompt := countOf(served, func(h hit) bool { return s.followsAnEnd(h.request) }); 2*prompt > len(served) {
		e.say("Of %s that were served, %s got a first token within %s of another stream's end.",
			count(len(served), "waiting request"), number(float64(prompt)), seconds(s.handover()))
	}
}
