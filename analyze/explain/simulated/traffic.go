package simulated

import (
	"math"
	"sort"
)

// A job is one request, from its arrival to its delivery.
type job struct {
	start   float64
	tenant  string
	model   string
	replica int
	// question tells one body from another. A retry has that of its first attempt.
	question uint64
	// Of the prompt's tokens, cached need no reading. Hidden tokens are made before the reply, and not sent.
	prompt, cached, hidden, reply int
	// followUp means that its client sends another request when this one is done.
	followUp bool

	// delay is the time that it takes to reach the engine.
	delay float64
	// patience, if not 0, is how long the client waits for a first token.
	patience float64
	// A failed request is sent again after backoff, as long as retries are left.
	retries int
	backoff float64
	// deliver, if set, moves the times at which events reach the recorder.
	deliver func(*job)

	// unread counts the tokens that the engine has yet to read, and made those that it has generated.
	unread, made int
	// ready is when a prompt that is read elsewhere is done.
	ready float64

	// times are those of the reply's tokens.
	times           []float64
	end, blocked    float64
	gaveUp, refused bool
}

func (j *job) arrival() float64 { return j.start + j.delay }

// held is the tokens that the job keeps in its engine's memory.
func (j *job) held() int { return j.prompt - j.cached + j.made }

// newJob makes up a usual request.
func (e *engine) newJob(start float64) *job {
	t := &e.run.Traffic
	j := &job{
		start:    start,
		tenant:   t.Tenants[int(math.Pow(e.Float64(), 1.5)*float64(len(t.Tenants)))],
		model:    e.model,
		replica:  e.replica,
		question: e.Uint64(),
		prompt:   t.Prefix + int(e.around(t.Prompt, t.Spread)) + 1,
		cached:   t.Prefix,
		reply:    int(e.around(t.Reply, t.Spread)) + 2,
		delay:    e.around(e.run.Server.Latency, 0.3),
	}
	if e.chance(t.Stragglers) {
		j.delay += e.between(1, 4) * e.run.noticeable()
	}
	for _, i := range e.run.incidents {
		if i.change != nil && i.holds(start) {
			i.change(e, j)
		}
	}
	return j
}

// expect puts a job among those that are to arrive.
func (e *engine) expect(j *job) {
	at := sort.Search(len(e.coming), func(i int) bool { return e.coming[i].arrival() > j.arrival() })
	e.coming = append(e.coming, nil)
	copy(e.coming[at+1:], e.coming[at:])
	e.coming[at] = j
	e.jobs = append(e.jobs, j)
}

// expectUsual sends the run's usual traffic from a time on.
func (e *engine) expectUsual(from float64) {
	t := &e.run.Traffic
	for range t.Clients {
		e.expectFollowUp(from + e.between(0, e.run.duration()))
	}
	if t.Clients > 0 {
		return
	}
	phase := e.between(0, 2*math.Pi)
	for at := from; ; {
		rate := e.run.rate() * (1 + t.Swing*math.Sin(phase+2*math.Pi*at/e.run.Seconds))
		at += e.ExpFloat64() / rate
		if at >= e.run.Seconds {
			return
		}
		if at < e.idle.from || at >= e.idle.to {
			e.expect(e.newJob(at))
		}
	}
}

// expectFollowUp has a client that waits for its replies send the next request.
func (e *engine) expectFollowUp(after float64) {
	thinking := max(float64(e.run.Traffic.Clients)/e.run.Traffic.Streams-1, 0.01) * e.run.duration()
	at := after + e.ExpFloat64()*thinking
	if e.idle.holds(at) {
		at = e.idle.to + e.between(0, e.run.noticeable())
	}
	if at < e.run.Seconds {
		j := e.newJob(at)
		j.followUp = true
		e.expect(j)
	}
}

// finish ends a job, and has its client do what it does next.
func (e *engine) finish(j *job, at float64) {
	j.end = at
	if j.deliver != nil && len(j.times) > 0 {
		j.deliver(j)
		j.end = j.times[len(j.times)-1]
	}
	switch {
	case (j.gaveUp || j.refused) && j.retries > 0:
		again := *j
		again.start = at + j.backoff*e.between(0.75, 1)
		again.retries--
		again.backoff *= 2
		again.made = 0
		again.gaveUp = false
		again.refused = false
		e.expect(&again)
	case j.followUp:
		e.expectFollowUp(j.end)
	}
}
