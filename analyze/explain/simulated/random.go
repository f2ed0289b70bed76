package simulated

import (
	"math"
	"math/rand/v2"
	"time"
)

var tenantNames = []string{"web", "search", "support", "mobile", "agents", "docs", "billing", "research"}

// Random returns a healthy run whose speed, size, scheduling and tenants are drawn from a seed.
func Random(seed uint64) *Run {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	r := &Run{
		Seed:  seed,
		Start: time.Date(2026, 3, 2, 14, 0, 0, 0, time.UTC),
		Server: Server{
			Replicas:        []int{1, 1, 1, 2, 3}[d.IntN(5)],
			Step:            d.scale(0.003, 0.08),
			Jitter:          d.between(0.02, 0.25),
			Drafts:          []int{0, 0, 0, 0, 2}[d.IntN(5)],
			Chunk:           []int{0, 512, 2048}[d.IntN(3)],
			SeparatePrefill: d.chance(0.2),
			Latency:         d.scale(0.001, 0.03),
			NoUsage:         d.chance(0.1),
		},
		Traffic: Traffic{
			Streams:    d.scale(1.2, 20),
			Swing:      d.between(0, 0.3),
			Prompt:     d.scale(100, 1200),
			Reply:      d.scale(30, 150),
			Spread:     d.between(0.2, 0.7),
			Stragglers: d.between(0, 0.008),
		},
	}
	for _, i := range d.Perm(len(tenantNames))[:2+d.IntN(len(tenantNames)-1)] {
		r.Traffic.Tenants = append(r.Traffic.Tenants, tenantNames[i])
	}
	streams := r.Traffic.Streams
	r.Server.PerStream = d.between(0, 0.08) / streams
	// Reading prompts takes a tenth of the engine's time at most, and a few steps for each.
	stepsPerPrompt := min(d.scale(0.5, 4), 0.1*r.Traffic.Reply/streams)
	r.Server.PrefillRate = r.Traffic.Prompt / stepsPerPrompt / r.Server.Step
	// There is room for all but the rarest crowd.
	r.Server.Slots = int(1.4*streams + d.between(4, 8)*math.Sqrt(streams) + 1)
	if d.chance(0.2) {
		r.Traffic.Clients = int(streams) + 1
		r.Server.Slots = r.Traffic.Clients + 1 + d.IntN(r.Traffic.Clients)
	}
	r.Seconds = max(d.between(90, 160)*r.duration(), 60*r.noticeable())
	return r
}
