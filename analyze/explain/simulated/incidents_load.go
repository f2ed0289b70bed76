package simulated

// These incidents begin with one tenant's burst. The server's limits decide what comes of it.

// overfill returns the number of requests that make the last of them wait some seconds for a slot.
func (i *incident) overfill(wait float64) int {
	slots := float64(i.run.Server.Slots)
	return int(slots + max(10, slots*wait/i.run.duration()))
}

func (i *incident) queueing() {
	wait := max(i.between(3, 10)*i.run.noticeable(), 2*i.run.duration())
	i.send(i.overfill(wait), wait*i.scale(0.02, 0.7), func(*job) {})
	i.truth.Also = []string{"batch-size", "prefill-interference"}
}

// retries has clients give up on a queue, or the server refuse them, and try again.
func (i *incident) retries() {
	patience := max(i.between(2, 4)*i.run.noticeable(), i.run.duration())
	backoff := i.scale(0.02, 1) * i.run.noticeable()
	refuses := i.chance(0.3)
	if refuses {
		backoff = i.between(1, 2) * i.run.noticeable()
	}
	i.change = func(_ *engine, j *job) {
		j.retries = 3
		j.backoff = backoff
		if !refuses {
			j.patience = patience
		}
	}
	i.send(i.overfill(3*patience), patience*i.between(0.1, 1.2), func(*job) {})
	if refuses {
		burst := i.prepare
		i.prepare = func(e *engine) {
			e.queueLimit = i.run.Server.Slots
			burst(e)
		}
	}
	i.truth.Culprit = ""
	i.truth.Also = []string{"queueing", "batch-size", "prefill-interference"}
}

func (i *incident) batchSize() {
	s := &i.run.Server
	crowd := max(20, i.between(5, 15)*i.run.Traffic.Streams)
	s.Slots = 10 * int(crowd)
	s.PerStream = max(s.PerStream, i.between(1.5, 4)/crowd)
	// The crowd's prompts must not queue for reading, which would be an incident of another kind.
	s.Chunk = 0
	longer := max(i.between(1, 3), 2*i.run.noticeable()/i.run.duration())
	i.send(int(crowd), i.between(0.3, 2)*longer*i.run.duration(), func(j *job) { j.reply = int(longer * float64(j.reply)) })
}

// preemption sends requests whose prompts all fit in memory, and whose replies do not.
func (i *incident) preemption() {
	s := &i.run.Server
	t := &i.run.Traffic
	s.Memory = int(2 * float64(s.Slots) * (t.Prompt + t.Reply))
	crowd := max(20, 3*s.Slots)
	s.Slots = 4 * crowd
	reply := max(4*t.Reply, 8*i.run.noticeable()/i.run.gap(), 1.5*float64(s.Memory/crowd))
	prompt := min(int(t.Prompt), s.Memory/crowd/2)
	i.send(crowd, i.between(0.2, 2)*i.run.duration(), func(j *job) {
		j.prompt = t.Prefix + prompt
		j.reply = int(reply * (0.8 + float64(j.question%100)/250))
	})
	i.truth.Culprit = ""
	i.truth.Also = []string{"queueing", "batch-size"}
}
