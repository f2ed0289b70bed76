package explain

import (
	"fmt"

	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// notes keep a run without episodes from passing for better than it was, and say what the tape cannot show.
func (t *Timeline) notes(chosen []*request, episodes []*episode, options Options) []string {
	notes := []string{}
	say := func(format string, values ...any) { notes = append(notes, fmt.Sprintf(format, values...)) }
	suggest := options.Suggester

	if !options.Stories {
		notes = append(notes, t.delaysOutside(episodes, len(chosen), suggest)...)
		// A cache that is lost on every turn is this run's normal, and so makes no episode.
		if breaks := describeBreaks(those(chosen, func(r *request) bool { return !r.missedCache })); breaks != "" {
			say("%s See: %s", breaks, suggest.OnAll("requests", "--where", "cache_break!=null"))
		}
		if unserved := unservedOf(chosen); unserved != "" {
			say("Of %s, %s: %s", count(len(chosen), "request"), unserved, suggest.OnAll("requests", "--where", "result!=ok"))
		}
	}
	if unjudged := countOf(chosen, func(r *request) bool { return !r.server.normal.known }); unjudged > 0 {
		say("%s not judged: it takes %d answered requests for a model to tell what is normal.", wasOrWere(unjudged), fewestForNormal)
	} else if len(chosen) > 0 && len(t.requests) < fewestOfItsOwn {
		say("The tape is too short to be sure: %s say little about what is normal.", count(len(t.requests), "request"))
	}
	if whole := countOf(chosen, func(r *request) bool { return r.hasOutput() && !r.streamed }); 10*whole > len(chosen) {
		say("%s did not stream, so only the total time is known, and most causes cannot be told.", count(whole, "request"))
	}
	if t.untimed > 0 {
		say("The tape has no start or no times for %s, which could not be judged.", count(t.untimed, "request"))
	}
	if t.sampleRate > 0 {
		say("The tape is a sample of as little as %.3g%% of the traffic. The load was higher than it shows, so queues and bursts may be missed or come out as unknown.", 100*t.sampleRate)
	}
	if t.losses > 0 {
		say("The tape is lossy: it notes %s in recording. The load may have been higher than it shows.", count(t.losses, "gap"))
	}
	if cut := countOf(chosen, func(r *request) bool { return r.outcome == notRecorded }); cut > 0 {
		say("The recording of %s stops before the end, so what happened after that is not known.", count(cut, "request"))
	}
	return notes
}

// unservedOf words how many of the requests failed or were given up, or returns "" if none.
func unservedOf(requests []*request) string {
	failures := countOf(requests, func(r *request) bool { return r.outcome == failed })
	abandoned := countOf(requests, func(r *request) bool { return r.outcome == gaveUp })
	switch {
	case failures > 0 && abandoned > 0:
		return printable.Number(failures) + " failed and clients gave up on " + printable.Number(abandoned)
	case failures > 0:
		return printable.Number(failures) + " failed"
	case abandoned > 0:
		return "clients gave up on " + printable.Number(abandoned)
	default:
		return ""
	}
}

// delaysOutside tells of the delays that are in no episode: those that go on all through the run, and the lone ones.
func (t *Timeline) delaysOutside(episodes []*episode, chosen int, suggest run.Suggester) []string {
	type claim struct {
		request *request
		cause   *cause
	}
	inEpisode := map[claim]bool{}
	for _, e := range episodes {
		for _, part := range append([]*episode{e}, e.followers...) {
			for _, h := range part.hits {
				inEpisode[claim{h.request, part.cause}] = true
			}
		}
	}
	var notes []string
	var lone []hit
	for _, c := range causes {
		var outside []hit
		for _, f := range t.fleets {
			outside = append(outside, those(f.hits[c.id], func(h hit) bool {
				return h.chosen && h.weight() >= 1 && !inEpisode[claim{h.request, c}]
			})...)
		}
		delayed := len(requestsOf(outside))
		if delayed < 5 || 20*delayed < chosen {
			lone = append(lone, outside...)
			continue
		}
		notes = append(notes, fmt.Sprintf("Spread over the run, %s (%s) lost %s in all to %s: %s.",
			count(delayed, "request"), percent(float64(delayed)/float64(chosen)), seconds(addedBy(outside)), c.id, c.looks))
	}
	lone = those(lone, func(h hit) bool { return h.seconds >= hiccup })
	if len(lone) == 0 {
		return notes
	}
	worst := lone[0]
	for _, h := range lone {
		if h.seconds > worst.seconds {
			worst = h
		}
	}
	return append(notes, fmt.Sprintf("Outside any episode, %s late, by up to %s: %s",
		wasOrWere(len(requestsOf(lone))), seconds(worst.seconds), suggest.OnAll("explain", "--id", worst.id)))
}

// wasOrWere words a number of requests as the subject of a sentence.
func wasOrWere(requests int) string {
	if requests == 1 {
		return "1 request was"
	}
	return count(requests, "request") + " were"
}
