package explain

import "math"

const coldStartID = "cold-start"

var coldStart = &cause{
	id:    coldStartID,
	looks: "the first requests for a model, or after idleness, wait and are released together",
	remedy: "Keep the model loaded (Ollama: OLLAMA_KEEP_ALIVE, OLLAMA_MAX_LOADED_MODELS; llama.cpp: --sleep-idle-seconds, " +
		"--models-max), or send it a request before the traffic comes.",
	find:     findColdStarts,
	describe: describeColdStarts,
	burden:   holdsUp,
	fewest:   1,
	weight:   5,
}

const (
	// longIdle is the seconds without work after which any server may have unloaded its model.
	longIdle = 60
	// shortestLoad is the seconds in which even a small model hardly loads.
	shortestLoad = 1
)

func findColdStarts(f *fleet) {
	for _, s := range f.servers {
		s.standstills = s.findStandstills()
		lull := s.usualLull()
		for i := range s.standstills {
			st := &s.standstills[i]
			if len(st.stopped) == 0 && st.isColdStart(s, lull, f.timeline) {
				st.claim(f, coldStartID)
			}
		}
	}
}

func (st *standstill) isColdStart(s *server, lull float64, t *Timeline) bool {
	first := st.held[0]
	if float64(first.statedLoad) >= st.length()/2 {
		return true
	}
	// A lone request may be late for any reason. But it is no chance if it is the first for
	// a model in a run that was well under way, or the first after a long rest.
	isDebut := first.request == s.requests[0] && first.order >= fewestOfItsOwn && first.start-t.requests[0].start > 5*lull
	hadRest := !math.IsInf(st.idle, 1) && st.idle >= max(longIdle, 2*lull)
	if (isDebut || hadRest) && st.length() >= shortestLoad {
		return true
	}
	wasIdle := st.idle >= min(longIdle, max(3*lull, 2*st.length()))
	return wasIdle && len(st.held) > 1 && st.releasedTogether(s)
}

// usualLull is a time between arrivals that is long and still common.
func (s *server) usualLull() float64 {
	var lulls []float64
	for i := 1; i < len(s.requests); i += len(s.requests)/1000 + 1 {
		lulls = append(lulls, s.requests[i].start-s.requests[i-1].start)
	}
	return quantile(lulls, 0.9, itself)
}

func describeColdStarts(e *episode) {
	held := e.requests()
	if starts := e.standstills(); len(starts) > 0 {
		st := starts[0]
		if math.IsInf(st.idle, 1) {
			e.say("The first request for this model on the tape waited %s, and nothing of the model was streaming.", seconds(st.length()))
		} else {
			e.say("After %s with no work, the next request waited %s, and nothing of the model was streaming.", seconds(st.idle), seconds(st.length()))
		}
		if len(st.held) > 1 {
			e.say("%s that came meanwhile had to wait for the same moment.", count(len(st.held)-1, "request"))
		}
		if len(starts) > 1 {
			e.say("That happened %s.", count(len(starts), "time"))
		}
	}
	if load := quantile(held, 1, func(r *request) float64 { return float64(r.statedLoad) }); load > 0 {
		e.say("The server says that loading took up to %s.", seconds(load))
	}
	e.say("Once it is warm, a first token takes %s.", seconds(e.normal().wait))
	if server := e.onlyServer(); len(e.fleet.servers) > 1 && server != "" {
		e.culprit = server
	} else if e.fleet.model != "" {
		e.culprit = equals("model", e.fleet.model)
	}
	e.show(held, e.onlyServer())
}
