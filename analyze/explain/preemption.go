package explain

const preemptionID = "preemption"

var preemption = &cause{
	id:    preemptionID,
	looks: "some streams stop midway under load, while others go on, and resume later",
	remedy: "The server ran out of KV cache. Give it more (vLLM: --gpu-memory-utilization; SGLang: --mem-fraction-static), " +
		"or admit fewer streams (vLLM: --max-num-seqs; SGLang: --schedule-conservativeness).",
	find:     findPreemption,
	describe: describePreemption,
	fewest:   3,
	weight:   15,
	burden:   overloads,
	follows:  isPartOfSlowReplica,
}

func findPreemption(f *fleet) {
	for _, s := range f.servers {
		least := max(hiccup, s.normal.outputMargin())
		var stopped []hit
		var silent, steady gauge
		for _, r := range s.requests {
			if r.showsServerPace() && len(r.stalls) == 0 && (stallGaps+1)*r.pace() <= least {
				steady.add(span{r.first, r.last}) // a silence would have shown as a stall
			}
			for i := range r.stalls {
				silence := r.silenceOf(&r.stalls[i])
				if silence.length() < least {
					continue
				}
				silent.add(silence)
				// A stream that never resumed may have been lost instead.
				resumed := silence.to <= r.last+sameArrival
				if !r.stalls[i].claimed && !r.mayPause && resumed {
					stopped = append(stopped, hit{request: r, span: silence, seconds: silence.length()})
				}
			}
		}
		silent.finish()
		steady.finish()
		for _, h := range stopped {
			// A slow stream shows no stall even if it stops too, as all do while a burst of prompts is read.
			showsLife := steady.at(h.middle()) > 0 || s.beginsOrEndsAny(h.span)
			othersGoOn := showsLife && s.running.at(h.middle()) > silent.at(h.middle())
			h.seconds = min(h.seconds, h.lateOutput)
			if othersGoOn && s.isUnderLoad(h.span) && h.seconds >= least {
				h.claimStalls(h.span)
				f.claimOutput(preemptionID, h)
			}
		}
	}
}

// beginsOrEndsAny reports whether a stream began or ended well inside a span.
func (s *server) beginsOrEndsAny(during span) bool {
	inside := during.widened(-s.normal.gap / 2)
	return s.running.risesWithin(inside)+s.running.fallsWithin(inside) > 0
}

// isCrowded reports whether a number of streams is well above what the server usually runs.
func (n *normal) isCrowded(streams float64) bool { return streams >= max(1.5*n.streams, n.streams+2) }

// isUnderLoad reports whether a server was crowded when a span began, or let nobody in during it.
func (s *server) isUnderLoad(during span) bool {
	if s.normal.isCrowded(float64(s.running.at(during.from))) {
		return true
	}
	came := spread(arrivals(s.requests, during), 20)
	return shareOf(came, (*request).waitedLate) > 0.5
}

func describePreemption(e *episode) {
	s := e.server
	streams, _ := s.running.peak(e.span)
	e.say("%s stopped midway, for %s, and then resumed. The others went on.", count(len(e.requests()), "stream"),
		between(seconds(quantile(e.hits, 0, hit.length)), seconds(quantile(e.hits, 1, hit.length))))
	e.say("Up to %s were open at a time, against %s usually.", count(streams, "stream"), number(s.normal.streams))
	// The load came with the streams that were running when the first was stopped.
	oldest := quantile(e.requests(), 0, func(r *request) float64 { return r.start })
	e.blameBurst(span{min(oldest, e.from), e.from})
	e.show(e.requests(), e.onlyServer(), ranAsSlowly(e.requests()))
}
