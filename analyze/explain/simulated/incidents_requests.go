package simulated

import "math"

// These incidents lie in what some requests ask for, or in how their replies are delivered.

// longPromptTokens is the size of a prompt that takes a noticeable time to read, and is far beyond the usual.
func (i *incident) longPromptTokens() float64 {
	return max(i.between(1.5, 4)*i.run.noticeable()*i.run.Server.PrefillRate, 25*i.run.Traffic.Prompt)
}

func (i *incident) sendLongPrompts(count func(reading float64) int) {
	tokens := i.longPromptTokens()
	i.send(count(tokens/i.run.Server.PrefillRate), i.length(), func(j *job) {
		j.prompt += int(tokens * (0.7 + float64(j.question%100)/150))
	})
}

func (i *incident) prefillInterference() {
	s := &i.run.Server
	s.SeparatePrefill = false
	// A chunk that takes less than a few steps to read slows nobody much.
	if s.Chunk > 0 {
		s.Chunk = max(s.Chunk, int(i.between(2, 10)*s.Step*s.PrefillRate))
	}
	i.sendLongPrompts(func(reading float64) int { return min(max(3, int(i.length()/reading/3)), 12) })
	i.truth.Also = []string{"long-prompt"}
}

func (i *incident) longPrompt() {
	i.run.Server.SeparatePrefill = true
	i.run.Server.Slots += 30
	i.sendLongPrompts(func(float64) int { return 8 + i.IntN(20) })
}

func (i *incident) cacheMiss() {
	s := &i.run.Server
	s.NoUsage = false
	s.SeparatePrefill = true
	s.Slots *= 20
	i.run.Traffic.Prefix = int(i.longPromptTokens() / 2)
	share := min(1, i.between(0.4, 1.5))
	i.change = func(e *engine, j *job) {
		if e.chance(share) {
			j.cached = 0
		}
	}
}

// changeTenant changes the requests of one tenant, which gets enough of the traffic for that to be an incident.
func (i *incident) changeTenant(change func(*engine, *job)) {
	tenant := i.blameTenant(false)
	share := min(0.3, 10/(i.run.rate()*i.length()))
	i.change = func(e *engine, j *job) {
		if j.tenant == tenant || e.chance(share) {
			j.tenant = tenant
			change(e, j)
		}
	}
}

func (i *incident) hiddenReasoning() {
	i.run.Server.NoUsage = false
	i.run.Server.Slots *= 20
	i.run.Server.PerStream /= 4
	tokens := i.between(3, 10) * i.run.noticeable() / i.run.gap()
	i.changeTenant(func(e *engine, j *job) { j.hidden = int(e.around(tokens, 0.3)) })
	i.truth.Also = []string{"batch-size"}
}

func (i *incident) slowClient() {
	t := &i.run.Traffic
	perEvent := i.run.gap() + i.between(2, 10)*i.run.noticeable()/t.Reply
	i.changeTenant(func(_ *engine, j *job) {
		j.deliver = func(j *job) {
			for n := 1; n < len(j.times); n++ {
				taken := max(j.times[n], j.times[n-1]+perEvent)
				j.blocked += taken - max(j.times[n], j.times[n-1])
				j.times[n] = taken
			}
		}
	})
}

// buffering passes events on when a buffer is full or the reply ends.
func (i *incident) buffering() {
	t := &i.run.Traffic
	perStep := 1 + float64(i.run.Server.Drafts)/2
	t.Reply = math.Max(t.Reply, 1.5*perStep*i.run.noticeable()/i.run.gap())
	block := int(i.between(1.2, 4) * perStep * i.run.noticeable() / i.run.gap())
	i.change = func(_ *engine, j *job) {
		j.deliver = func(j *job) {
			for n := range j.times {
				j.times[n] = j.times[min(n/block*block+block, len(j.times))-1]
			}
		}
	}
}

// unknown holds requests up before they reach the server, as a guardrail might.
func (i *incident) unknown() {
	share := i.between(0.4, 1)
	delay := i.between(2, 6) * i.run.noticeable()
	spread := i.between(0.1, 0.4)
	i.change = func(e *engine, j *job) {
		if e.chance(share) {
			j.delay += e.around(delay, spread)
		}
	}
}
