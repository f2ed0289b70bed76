package simulated

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// A Truth is what an explanation of an incident should say.
type Truth struct {
	Cause string
	// The incident is under way from Start to End. Its effects may last longer.
	Start, End time.Time
	// Culprit is a --where condition, or "" if the incident has none that must be named.
	Culprit string
	// Also lists other causes that are true of the incident too.
	Also []string
}

// An incident is a change to a run for a stretch of time.
type incident struct {
	span
	dice
	run   *Run
	truth Truth

	// prepare acts on the first replica's engine before the run.
	prepare func(*engine)
	// change acts on each usual request that starts during the incident.
	change func(*engine, *job)
	// newModel is a model that gets traffic from the incident's start, and takes a time for loading.
	newModel string
	loading  float64
}

var stagings = map[string]func(*incident){
	"queueing":             (*incident).queueing,
	"retries":              (*incident).retries,
	"batch-size":           (*incident).batchSize,
	"preemption":           (*incident).preemption,
	"prefill-interference": (*incident).prefillInterference,
	"long-prompt":          (*incident).longPrompt,
	"cache-miss":           (*incident).cacheMiss,
	"hidden-reasoning":     (*incident).hiddenReasoning,
	"server-pause":         (*incident).serverPause,
	"cold-start":           (*incident).coldStart,
	"slow-replica":         (*incident).slowReplica,
	"buffering":            (*incident).buffering,
	"slow-client":          (*incident).slowClient,
	"unknown":              (*incident).unknown,
}

// Stage adds an incident with one of explain's causes, between two shares of the run's
// length. It gives the server what that cause needs, such as a limit to its memory.
func (r *Run) Stage(cause string, from, to float64) Truth {
	i := &incident{
		span: span{from * r.Seconds, to * r.Seconds},
		dice: dice{rand.New(rand.NewPCG(r.Seed, uint64(2+len(r.incidents))))},
		run:  r,
	}
	stagings[cause](i)
	r.incidents = append(r.incidents, i)
	i.truth.Cause = cause
	i.truth.Start = r.Start.Add(duration(i.from))
	i.truth.End = r.Start.Add(duration(i.to))
	return i.truth
}

// blameTenant picks who is behind the incident: one of the usual tenants, or, if it may be, a new one.
func (i *incident) blameTenant(mayBeNew bool) string {
	tenants := i.run.Traffic.Tenants
	tenant := tenants[i.IntN(len(tenants))]
	if mayBeNew && i.chance(0.3) {
		tenant = "nightly"
	}
	tenant = cmp.Or(i.run.Culprit, tenant)
	i.truth.Culprit = "labels.tenant=" + tenant
	return tenant
}

// send has a tenant send requests beyond the usual, evenly at random over some seconds.
func (i *incident) send(requests int, seconds float64, change func(*job)) {
	tenant := i.blameTenant(true)
	i.prepare = func(e *engine) {
		for range requests {
			j := e.newJob(i.from + e.between(0, seconds))
			j.tenant = tenant
			change(j)
			e.expect(j)
		}
	}
}
