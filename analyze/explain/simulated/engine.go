package simulated

import "slices"

// An engine serves one model on one replica, a step at a time.
type engine struct {
	dice
	run     *Run
	model   string
	replica int

	// Incidents set these.

	// Nothing moves during pauses, and no request is sent while it is idle.
	pauses []span
	idle   span
	// loading is how long the first request at or after loadFrom waits for the model.
	loading, loadFrom float64
	// During slow, steps take slowdown times as long.
	slow     span
	slowdown float64
	// queueLimit, if not 0, is the length of the queue beyond which requests are refused.
	queueLimit int

	now                      float64
	coming, waiting, running []*job
	jobs                     []*job
}

type span struct{ from, to float64 }

func (s span) holds(t float64) bool { return s.from <= t && t < s.to }

func (s span) length() float64 { return s.to - s.from }

func (r *Run) engines(random dice) []*engine {
	var engines []*engine
	for replica := range max(r.Server.Replicas, 1) {
		engines = append(engines, &engine{dice: random, run: r, model: Model, replica: replica})
	}
	var added []*engine
	for _, i := range r.incidents {
		if i.prepare != nil {
			i.prepare(engines[0])
		}
		if i.newModel != "" {
			e := &engine{dice: random, run: r, model: i.newModel, loading: i.loading}
			e.expectUsual(i.from)
			added = append(added, e)
		}
	}
	for _, e := range engines {
		e.expectUsual(0)
	}
	return append(engines, added...)
}

// serve runs until every job is done, and returns them.
func (e *engine) serve() []*job {
	for len(e.coming)+len(e.waiting)+len(e.running) > 0 {
		if len(e.waiting)+len(e.running) == 0 {
			e.now = max(e.now, e.coming[0].arrival())
		}
		if e.loading > 0 && e.now >= e.loadFrom {
			e.now += e.loading
			e.loading = 0
		}
		e.receive()
		e.waiting = slices.DeleteFunc(e.waiting, e.dropIfAbandoned)
		e.running = slices.DeleteFunc(e.running, e.dropIfAbandoned)
		e.evict()
		e.admit()
		e.step()
	}
	return e.jobs
}

func (e *engine) receive() {
	for len(e.coming) > 0 && e.coming[0].arrival() <= e.now {
		j := e.coming[0]
		e.coming = e.coming[1:]
		if e.queueLimit > 0 && len(e.waiting) >= e.queueLimit {
			j.refused = true
			e.finish(j, j.arrival())
			continue
		}
		e.waiting = append(e.waiting, j)
	}
}

func (e *engine) dropIfAbandoned(j *job) bool {
	if j.patience == 0 || len(j.times) > 0 || e.now < j.start+j.patience {
		return false
	}
	j.gaveUp = true
	e.finish(j, j.start+j.patience)
	return true
}

// hasMemoryFor reports whether more tokens fit beside those of the running jobs.
func (e *engine) hasMemoryFor(tokens int) bool {
	if e.run.Server.Memory == 0 {
		return true
	}
	for _, j := range e.running {
		tokens += j.held()
	}
	return tokens <= e.run.Server.Memory
}

// evict sends the last admitted jobs back to the head of the queue until the rest fit, as vLLM does.
func (e *engine) evict() {
	for len(e.running) > 1 && !e.hasMemoryFor(0) {
		last := len(e.running) - 1
		e.waiting = slices.Insert(e.waiting, 0, e.running[last])
		e.running = e.running[:last]
	}
}

func (e *engine) admit() {
	s := &e.run.Server
	for len(e.waiting) > 0 && len(e.running) < s.Slots {
		j := e.waiting[0]
		if len(e.running) > 0 && !e.hasMemoryFor(j.held()+len(e.running)) {
			return
		}
		e.waiting = e.waiting[1:]
		j.unread = j.held()
		if s.SeparatePrefill {
			j.ready = e.now + float64(j.unread)/s.PrefillRate
			j.unread = 0
		}
		e.running = append(e.running, j)
	}
}

// step reads prompts in order of admission, and makes a token for each job whose prompt has been read.
func (e *engine) step() {
	s := &e.run.Server
	read := 0
	for _, j := range e.running {
		tokens := j.unread
		if s.Chunk > 0 {
			tokens = min(tokens, s.Chunk-read)
		}
		j.unread -= tokens
		read += tokens
	}
	took := e.around(s.Step*(1+s.PerStream*float64(len(e.running)))+float64(read)/s.PrefillRate, s.Jitter)
	if e.slow.holds(e.now) {
		took *= e.slowdown
	}
	began := e.now
	e.now += took
	for _, pause := range e.pauses {
		if began < pause.to && e.now > pause.from {
			e.now += pause.to - max(began, pause.from)
		}
	}
	e.running = slices.DeleteFunc(e.running, func(j *job) (done bool) {
		if j.unread > 0 || j.ready > began {
			return false
		}
		return e.generate(j)
	})
}

func (e *engine) generate(j *job) (done bool) {
	for range 1 + e.IntN(e.run.Server.Drafts+1) {
		j.made++
		if j.made > j.hidden {
			j.times = append(j.times, e.now)
		}
		if len(j.times) == j.reply {
			e.finish(j, e.now)
			return true
		}
	}
	return false
}
