package explain

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

const prefillInterferenceID = "prefill-interference"

var prefillInterference = &cause{
	id:    prefillInterferenceID,
	looks: "running streams slow or stop while another's long prompt is read",
	remedy: "Read long prompts in smaller chunks (vLLM: --max-num-batched-tokens, --long-prefill-token-threshold; " +
		"SGLang: --chunked-prefill-size; llama.cpp: --batch-size), or send them to servers of their own.",
	find:     findPrefillInterference,
	describe: describePrefillInterference,
	burden:   holdsUp,
	fewest:   3,
	weight:   10,
	steady:   steadyIsFault,
}

// A reading is the time in which a server read one long prompt, and those who may have suffered from it.
type reading struct {
	span
	reader *request
	// slowed are streams that were running, and held are requests that were waiting.
	slowed, held []hit
	// next counts those of the held that began as soon as it was done.
	next int
}

func findPrefillInterference(f *fleet) {
	for _, s := range f.servers {
		readings := s.readings()
		if len(readings) == 0 {
			continue
		}
		for _, r := range s.requests {
			if r.outputWasLate() {
				noteSlowed(r, readings)
			}
			if r.waitedLate() {
				noteHeld(r, readings)
			}
		}
		for _, read := range readings {
			read.claim(f, s)
		}
	}
}

// readings returns a server's long prompts, in the order in which it finished them.
func (s *server) readings() []reading {
	var readings []reading
	for _, r := range s.requests {
		if r.reading > 0 {
			readings = append(readings, reading{span: span{r.began - float64(r.reading) - s.normal.wait, r.began}, reader: r})
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Compare(a.to, b.to) })
	return readings
}

// endingWithin returns the readings that were finished within a span.
func endingWithin(readings []reading, within span) []reading {
	from := sort.Search(len(readings), func(i int) bool { return readings[i].to >= within.from })
	to := sort.Search(len(readings), func(i int) bool { return readings[i].to > within.to })
	return readings[from:max(from, to)]
}

// noteSlowed matches a late stream with the long prompts that were read while it ran.
func noteSlowed(r *request, readings []reading) {
	margin := r.server.normal.outputMargin()
	life := span{r.first, r.occupancy().to}
	// With small chunks a stream goes on slowly, and may end before the prompt has been read.
	during := endingWithin(readings, span{life.from, life.to + life.length()})
	var exposed float64
	for _, read := range during {
		exposed += read.overlap(life)
	}
	for i := range during {
		read := &during[i]
		shared := read.overlap(life)
		if read.reader == r || shared < margin {
			continue
		}
		stalled, outlasts := r.stalledDuring(read.span)
		spreadEvenly := r.lateOutput >= exposed/3 && r.lateOutput <= 1.5*exposed
		if !outlasts && (stalled >= shared/2 || spreadEvenly) {
			read.slowed = append(read.slowed, hit{request: r, span: read.span, seconds: shared, by: read.reader})
		}
	}
}

// stalledDuring returns how long a stream was stalled within a span, and whether
// it was also silent for long after it, which the span then cannot explain.
func (r *request) stalledDuring(within span) (stalled float64, outlasts bool) {
	for i := range r.stalls {
		stalled += r.spanOf(&r.stalls[i]).overlap(within)
		silence := r.silenceOf(&r.stalls[i])
		if silence.overlap(within) > 0 && silence.length() > 2*within.length()+r.server.normal.margin {
			outlasts = true
		}
	}
	return stalled, outlasts
}

// noteHeld matches a late request with the long prompts that were read while it waited.
func noteHeld(r *request, readings []reading) {
	n := &r.server.normal
	waiting := span{r.start, r.began - float64(r.reading)}
	during := endingWithin(readings, span{waiting.from, r.began + n.outputMargin()/2})
	for i := range during {
		read := &during[i]
		shared := read.overlap(waiting)
		if read.reader == r || shared < n.outputMargin() {
			continue
		}
		read.held = append(read.held, hit{request: r, span: span{max(read.from, r.start), read.to}, seconds: shared, by: read.reader})
		if waiting.to-read.to <= n.margin+n.wait {
			read.next++
		}
	}
}

// claim blames a long prompt only if most of those who were there suffered: the others would have been spared by chance.
func (read reading) claim(f *fleet, s *server) {
	id := prefillInterferenceID
	if read.reader.missedCache {
		id = cacheMissID
	}
	routine := !read.reader.missedCache && !read.reader.hasOutsizePrompt()
	slowedMost := 2*len(read.slowed) > s.running.at(read.middle())
	if slowedMost {
		for _, h := range read.slowed {
			h.seconds = min(h.seconds, h.lateOutput)
			h.routine = routine
			h.claimStalls(read.span)
			if h.seconds > 0 {
				f.claimOutput(id, h)
			}
		}
	}
	letThrough := s.running.risesWithin(read.widened(-read.length() / 5))
	heldAll := read.next > 2*letThrough || slowedMost && len(read.held) > 4*letThrough
	if !heldAll {
		return
	}
	for _, h := range read.held {
		h.seconds = explained(h.seconds, h.lateWait)
		h.routine = routine
		if h.seconds > 0 {
			f.claimWait(id, h)
		}
	}
}

// claimStalls marks the stalls whose silence lies mostly within a span as explained.
func (r *request) claimStalls(within span) {
	for i := range r.stalls {
		silence := r.silenceOf(&r.stalls[i])
		if within.holds(silence.middle()) && 2*silence.overlap(within) >= silence.length() {
			r.stalls[i].claimed = true
		}
	}
}

func describePrefillInterference(e *episode) {
	readers := e.offenders()
	took := func(r *request) float64 { return r.wait() }
	e.say("The server read %s of %s, against %s usually. Each took %s to its first token.",
		count(len(readers), "prompt"), promptSizes(readers), number(e.normal().uncached),
		between(seconds(quantile(readers, 0, took)), seconds(quantile(readers, 1, took))))
	wasRunning := func(h hit) bool { return h.first < h.by.began-h.server.normal.outputMargin()/2 }
	slowed := requestsOf(those(e.hits, wasRunning))
	held := requestsOf(those(e.hits, func(h hit) bool { return !wasRunning(h) }))
	var harms []string
	if len(slowed) > 0 {
		harms = append(harms, count(len(slowed), "running stream")+" slowed or stopped")
	}
	if len(held) > 0 {
		harms = append(harms, count(len(held), "new request")+" waited behind them")
	}
	e.say("Meanwhile %s.", strings.Join(harms, ", and "))
	e.blameSender(readers, "the long prompts")
	e.marked = readers
	e.show(readers, e.culprit, atLeastAsLong(readers))
	e.show(e.requests(), e.onlyServer())
}
