package explain

import (
	"cmp"
	"fmt"
	"slices"
)

// A Story tells where one request's time went, and what else was going on.
type Story struct {
	Exchange    string `json:"exchange"`
	StartUnixNS int64  `json:"start_unix_ns"`
	// Total is the seconds that it took.
	Total float64 `json:"total_s"`
	// Delays are the parts of that which were beyond normal, the largest first.
	Delays []Delay `json:"delays"`
	// Account is the story in sentences.
	Account []string `json:"account"`
}

// A Delay is the time that one cause added to a request.
type Delay struct {
	Cause string  `json:"cause"`
	Added float64 `json:"added_s"`
	// By is the id of another request that caused it.
	By *string `json:"by"`
	// Episode is the cause of the episode that it is counted in.
	Episode *string `json:"episode"`
}

func (t *Timeline) stories(chosen []*request, episodes []*episode) []Story {
	type claim struct {
		request *request
		cause   *cause
	}
	countedIn := map[claim]string{}
	for _, e := range episodes {
		for _, part := range append([]*episode{e}, e.followers...) {
			for _, h := range those(part.hits, func(h hit) bool { return h.chosen }) {
				countedIn[claim{h.request, part.cause}] = e.cause.id
			}
		}
	}
	delays := map[*request][]Delay{}
	harm := map[*request][]hit{}
	retried := map[*request]hit{}
	for _, f := range t.fleets {
		for _, c := range causes {
			for _, h := range f.hits[c.id] {
				if h.chosen {
					delays[h.request] = addDelay(delays[h.request], c, h, countedIn[claim{h.request, c}])
				}
				switch {
				case h.by == nil || !h.by.chosen:
				case c == retries:
					retried[h.by] = h
				default:
					harm[h.by] = append(harm[h.by], h)
				}
			}
		}
	}
	stories := make([]Story, len(chosen))
	for i, r := range chosen {
		s := Story{Exchange: r.id, StartUnixNS: t.unixNS(r.start), Total: toMilliseconds(r.end - r.start), Delays: append([]Delay{}, delays[r]...)}
		slices.SortStableFunc(s.Delays, func(a, b Delay) int { return cmp.Compare(b.Added, a.Added) })
		if earlier, isRetry := retried[r]; isRetry {
			s.say("It repeats %s, which had begun %s earlier.", earlier.id, seconds(earlier.seconds))
		}
		s.tellWait(r)
		s.tellOutput(r)
		if hits := harm[r]; len(hits) > 0 {
			s.say("Reading its prompt delayed %s by %s in all.", count(len(requestsOf(hits)), "other request"), seconds(addedBy(hits)))
		}
		s.tellDelays(r)
		stories[i] = s
	}
	return stories
}

func addDelay(delays []Delay, c *cause, h hit, episode string) []Delay {
	delay := Delay{Cause: c.id, Added: toMilliseconds(h.seconds), Episode: unlessEmpty(episode)}
	if h.by != nil && c != retries {
		delay.By = &h.by.id
	}
	if last := len(delays) - 1; last >= 0 && delays[last].Cause == c.id && delay.By == nil {
		delays[last].Added = toMilliseconds(delays[last].Added + h.seconds)
		return delays
	}
	return append(delays, delay)
}

func (s *Story) say(format string, values ...any) {
	s.Account = append(s.Account, fmt.Sprintf(format, values...))
}

func (s *Story) tellWait(r *request) {
	n := &r.server.normal
	const before = 1e-7
	running := r.server.running.at(r.start - before)
	waiting := r.server.waiting.at(r.start - before)
	s.say("When it came, its server had %s running and %s waiting.", count(running, "stream"), count(waiting, "request"))

	usual := ""
	if n.known {
		usual = fmt.Sprintf(", where %s is normal", seconds(n.waitOf(r)))
	}
	switch {
	case !r.hasOutput():
		s.say("It got no output in %s, and %s.", seconds(r.wait()), r.ending())
	case !r.streamed:
		s.say("Its reply came in one piece after %s.", seconds(r.wait()))
	default:
		s.say("It waited %s for its first token%s.", seconds(r.wait()), usual)
	}
	if r.prompt != unknownCount && n.known {
		s.say("Its prompt had %s uncached tokens, where %s is usual.", number(n.uncachedOf(r)), number(n.uncached))
	}
	if r.hasOutput() && r.waitToBegin() > n.margin+n.wait {
		s.say("While it waited, %s ended and %s began.", count(r.server.running.fallsWithin(span{r.start, r.began}), "stream"),
			number(float64(r.server.running.risesWithin(span{r.start, r.began - before}))))
	}
}

func (s *Story) tellOutput(r *request) {
	if !r.streamed || !r.hasOutput() {
		return
	}
	n := &r.server.normal
	switch {
	case r.comesInBlocks():
		s.say("Its %s came in %s.", count(int(r.events), "output event"), count(int(r.blocks), "block"))
	case r.steps > 0 && n.known:
		company := "It ran alone."
		if streams := int(r.load() + 0.5); streams > 1 {
			company = "It was one of about " + count(streams, "stream") + "."
		}
		s.say("Its output took %s, at %s a token, where %s is normal. %s", seconds(r.last-r.first), seconds(r.pace()), seconds(n.gap), company)
	default:
		s.say("Its output took %s.", seconds(r.last-r.first))
	}
	for i := range r.stalls {
		stalled := r.spanOf(&r.stalls[i])
		if stalled.length() >= n.outputMargin() {
			s.say("From %s after its start, it got %s in %s.", seconds(stalled.from-r.start), count(int(r.stalls[i].gaps), "event"), seconds(stalled.length()))
		}
	}
	if r.outcome != succeeded {
		s.say("After %s it %s.", seconds(r.end-r.start), r.ending())
	}
}

func (s *Story) tellDelays(r *request) {
	for _, d := range s.Delays {
		text := fmt.Sprintf("It lost %s to %s", seconds(d.Added), d.Cause)
		if d.Cause == unknownID {
			text = fmt.Sprintf("It lost %s, and the tape does not show why", seconds(d.Added))
		}
		if d.By != nil {
			text += ", while the prompt of " + *d.By + " was read"
		}
		if d.Episode != nil && *d.Episode != d.Cause {
			text += ", which came with an episode of " + *d.Episode
		}
		s.say("%s.", text)
	}
	if len(s.Delays) == 0 && r.server.normal.known && r.outcome == succeeded {
		s.say("None of that is far beyond what is normal for its server.")
	}
}

func (r *request) ending() string {
	switch r.outcome {
	case failed:
		if r.status >= 400 {
			return fmt.Sprintf("failed with status %d", r.status)
		}
		return "failed"
	case gaveUp:
		return "was given up by its client"
	case stillOpen:
		return "was still open"
	default:
		return "was no longer recorded"
	}
}
