package simulated

// These incidents befall an engine.

func (i *incident) serverPause() {
	var pauses []span
	count := 1 + i.IntN(3)
	for n := range count {
		from := i.from + float64(n)*i.length()/float64(count)
		pauses = append(pauses, span{from, from + i.between(2, 6)*i.run.noticeable()})
	}
	i.to = max(i.to, pauses[count-1].to)
	i.prepare = func(e *engine) { e.pauses = pauses }
}

// coldStart loads a second model, or loads the first again after a time without requests.
func (i *incident) coldStart() {
	loading := i.between(4, 16) * i.run.noticeable()
	if i.chance(0.6) {
		i.newModel = "simulated-70b"
		i.loading = loading
		i.truth.Culprit = "model=" + i.newModel
		return
	}
	idle := i.span
	loading = min(loading, idle.length()/3)
	i.span = span{idle.to, idle.to + loading + i.run.duration()}
	i.prepare = func(e *engine) {
		e.idle = idle
		e.loadFrom = idle.to
		e.loading = loading
	}
}

func (i *incident) slowReplica() {
	s := &i.run.Server
	s.Replicas = max(s.Replicas, 2+i.IntN(3))
	slowdown := max(i.between(2, 5), 1+1.5*i.run.noticeable()/i.run.duration())
	s.Slots = int(slowdown * float64(s.Slots))
	i.prepare = func(e *engine) {
		e.slow = i.span
		e.slowdown = slowdown
	}
	i.truth.Culprit = "labels.replica=" + replicaName(0)
}
