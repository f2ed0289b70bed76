package query

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// A rig simulates a benchmark tool and its server.
type rig struct {
	random *rand.Rand
	spans  []span
	// sizes counts the requests of each stage.
	sizes []int
	now   float64

	// latency is a request's median time on the server, and spread that of its logarithm.
	latency, spread float64
	// slots holds when each of the server's slots is free. Without any, no request waits.
	slots []float64
	// clientsFree holds when each client of the last closed loop has its reply.
	clientsFree []float64
}

func newRig(seed uint64, latency, spread float64) *rig {
	return &rig{random: rand.New(rand.NewPCG(seed, 7)), latency: latency, spread: spread}
}

// send returns when the reply ends.
func (r *rig) send(start float64) float64 {
	work := r.latency * math.Exp(r.spread*r.random.NormFloat64())
	end := start + work
	if r.slots != nil {
		slot := slices.Index(r.slots, slices.Min(r.slots))
		end = max(start, r.slots[slot]) + work
		r.slots[slot] = end
	}
	r.spans = append(r.spans, span{start, end})
	r.sizes[len(r.sizes)-1]++
	return end
}

// stage begins the next one.
func (r *rig) stage() *rig {
	r.sizes = append(r.sizes, 0)
	return r
}

// pause waits for every reply, and then for some seconds.
func (r *rig) pause(seconds float64) *rig {
	for _, s := range r.spans {
		r.now = max(r.now, s.end)
	}
	r.now += seconds
	r.clientsFree = nil
	return r
}

const (
	poisson  = 1
	constant = 2500
)

// atRate sends n requests whose gaps have a gamma distribution of the given shape.
func (r *rig) atRate(n int, rate, shape float64) *rig {
	gaps := distuv.Gamma{Alpha: shape, Beta: rate * shape, Src: r.random}
	for range n {
		r.now += gaps.Rand()
		r.send(r.now)
	}
	return r
}

// fromClients sends n requests from clients that each wait for their reply, and then for about think seconds.
func (r *rig) fromClients(n, clients int, think float64) *rig {
	for i := len(r.clientsFree); i < clients; i++ {
		r.clientsFree = append(r.clientsFree, r.now+0.001*float64(i))
	}
	slices.Sort(r.clientsFree)
	r.clientsFree = r.clientsFree[len(r.clientsFree)-clients:] // the first to finish ask no more
	for range n {
		client := slices.Index(r.clientsFree, slices.Min(r.clientsFree))
		r.now = max(r.now, r.clientsFree[client])
		r.clientsFree[client] = r.send(r.now) + think*math.Exp(0.6*r.random.NormFloat64())
	}
	return r
}

func (r *rig) withSlots(n int) *rig {
	r.slots = make([]float64, n)
	return r
}

func (r *rig) slowedBy(factor float64) *rig {
	r.latency *= factor
	return r
}

func foundSizes(spans []span) []int {
	edges := append(findBoundaries(arrivalsOf(spans)), len(spans))
	var sizes []int
	for i := range edges[1:] {
		sizes = append(sizes, edges[i+1]-edges[i])
	}
	return sizes
}

var seeds = flag.Int("seeds", 25, "how many runs of each kind TestStagesOfSimulatedRuns simulates")

// Random arrivals can look like another load by chance, so a few runs of those kinds go wrong.
func TestStagesOfSimulatedRuns(t *testing.T) {
	for _, test := range []struct {
		name string
		// misses is how many runs in a hundred may go wrong, and slack by how many requests a stage may be off.
		misses, slack int
		run           func(r *rig)
	}{
		{"steady Poisson, short", 2, 0, func(r *rig) { r.stage().atRate(20, 4, poisson) }},
		{"steady Poisson", 1, 0, func(r *rig) { r.stage().atRate(80, 4, poisson) }},
		{"steady Poisson, sparse", 2, 0, func(r *rig) { r.stage().atRate(60, 0.5, poisson) }},
		{"steady Poisson, long", 1, 0, func(r *rig) { r.stage().atRate(2000, 200, poisson) }},
		{"steady bursts", 5, 0, func(r *rig) { r.stage().atRate(300, 5, 0.3) }},
		{"steady constant rate", 0, 0, func(r *rig) { r.stage().atRate(100, 2, constant) }},
		{"steady overload", 1, 0, func(r *rig) { r.withSlots(2).stage().atRate(300, 20, poisson) }},
		{"steady rate, server slows", 1, 0, func(r *rig) { r.stage().atRate(150, 10, constant).slowedBy(4).atRate(150, 10, constant) }},
		{"steady rate, client stalls", 1, 0, func(r *rig) {
			r.stage().atRate(300, 50, constant)
			r.now += 0.25
			r.atRate(12, 2000, poisson).atRate(300, 50, constant)
		}},
		{"one client", 0, 0, func(r *rig) { r.stage().fromClients(40, 1, 0.005) }},
		{"eight clients", 0, 0, func(r *rig) { r.stage().fromClients(200, 8, 0.01) }},
		{"many clients", 0, 0, func(r *rig) { r.slowedBy(20).stage().fromClients(1500, 256, 0.02) }},
		{"clients in waves", 0, 0, func(r *rig) {
			r.spread = 0.001
			r.slowedBy(10).stage().fromClients(160, 32, 0.003)
		}},
		{"clients, server slows", 0, 0, func(r *rig) { r.stage().fromClients(150, 8, 0.004).slowedBy(4).fromClients(150, 8, 0.004) }},
		{"many clients, server slows", 0, 0, func(r *rig) {
			r.slowedBy(5).stage().fromClients(900, 128, 0.01).slowedBy(3).fromClients(900, 128, 0.01)
		}},
		{"all at once, after a trial", 1, 0, func(r *rig) { r.stage().atRate(1, 1, poisson).pause(0.2).atRate(200, 3000, poisson) }},
		{"a rate, long after a trial", 1, 0, func(r *rig) { r.stage().atRate(1, 1, poisson).pause(4).atRate(50, 8, poisson) }},

		{"short stages with a pause", 3, 0, func(r *rig) { r.stage().atRate(6, 2, poisson).pause(3).stage().atRate(12, 4, poisson) }},
		{"short even stages with a pause", 0, 0, func(r *rig) { r.stage().atRate(6, 2, constant).pause(1).stage().atRate(12, 4, constant) }},
		{"rising Poisson rates with pauses", 3, 1, func(r *rig) {
			for _, rate := range []float64{3, 6, 9, 12, 15} {
				r.pause(2).stage().atRate(int(5*rate), rate, poisson)
			}
		}},
		{"runs with trials", 2, 0, func(r *rig) {
			for _, rate := range []float64{2, 4, 8} {
				r.pause(8).stage().atRate(1, 100, poisson).pause(0.2).atRate(30, rate, poisson)
			}
		}},
		{"the same run ten times", 3, 0, func(r *rig) {
			for range 10 {
				r.pause(3).stage().atRate(25, 10, poisson)
			}
		}},
		{"doubling Poisson rates", 5, 80, func(r *rig) {
			for _, rate := range []float64{4, 8, 16, 32} {
				r.stage().atRate(int(40*rate), rate, poisson)
			}
		}},
		{"a Poisson spike", 5, 30, func(r *rig) {
			r.stage().atRate(300, 5, poisson).stage().atRate(100, 25, poisson).stage().atRate(300, 5, poisson)
		}},
		{"constant rates, up and down", 0, 1, func(r *rig) {
			for _, rate := range []float64{4, 5, 7, 10, 5} {
				r.stage().atRate(int(5*rate), rate, constant)
			}
		}},
		{"rates into overload", 0, 1, func(r *rig) {
			r.withSlots(4)
			for _, rate := range []float64{5, 10, 20, 40} {
				r.stage().atRate(int(10*rate), rate, constant)
			}
		}},
		{"clients with pauses", 0, 0, func(r *rig) {
			for _, clients := range []int{1, 2, 4, 8, 16, 64} {
				r.pause(0.5).stage().fromClients(10*clients, clients, 0.004)
			}
		}},
		{"clients on a saturated server", 2, 3, func(r *rig) {
			r.withSlots(2)
			for _, clients := range []int{1, 2, 4, 8, 16} {
				r.stage().fromClients(80, clients, 0.004)
			}
		}},
		{"fewer and fewer clients", 2, 3, func(r *rig) {
			for _, clients := range []int{16, 8, 4, 1} {
				r.stage().fromClients(100, clients, 0.004)
			}
		}},
		{"one client, flat out, then rates", 0, 0, func(r *rig) {
			r.stage().fromClients(12, 1, 0.01).pause(2).stage().fromClients(60, 16, 0.03)
			for _, rate := range []float64{6, 9, 12} {
				r.pause(2).stage().atRate(int(3*rate), rate, constant)
			}
		}},
		{"bursts with pauses", 0, 0, func(r *rig) {
			for _, n := range []int{10, 50, 200} {
				r.slowedBy(2).pause(2).stage().atRate(n, 3000, poisson)
			}
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var wrong []string
			for seed := range uint64(*seeds) {
				r := newRig(seed, 0.3, 0.25)
				test.run(r)
				got := foundSizes(r.spans)
				if !slices.EqualFunc(got, r.sizes, func(a, b int) bool { return max(a-b, b-a) <= test.slack }) {
					wrong = append(wrong, fmt.Sprintf("seed %d: got %v, want %v", seed, got, r.sizes))
				}
			}
			t.Logf("%d of %d runs are wrong", len(wrong), *seeds)
			expected := float64(test.misses**seeds) / 100
			if float64(len(wrong)) > expected+2*math.Sqrt(expected) {
				t.Errorf("%d of %d runs are wrong: %q", len(wrong), *seeds, wrong[:min(len(wrong), 4)])
			}
		})
	}
}

func TestStagesOfOddInput(t *testing.T) {
	for name, spans := range map[string][]span{
		"one request":         {{0, 1}},
		"no time passes":      make([]span, 50),
		"ends are not known":  {{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}},
		"three, months apart": {{0, 1}, {1e7, 1e7 + 1}, {3e7, 3e7 + 1}},
	} {
		if got := foundSizes(spans); !slices.Equal(got, []int{len(spans)}) {
			t.Errorf("%s: got stages of %v", name, got)
		}
	}
}

func BenchmarkStagesOfAMillion(b *testing.B) {
	r := newRig(1, 2, 0.5)
	for rate := range 10 {
		r.stage().atRate(100_000, 100*math.Pow(1.3, float64(rate)), poisson)
	}
	for b.Loop() {
		if got := foundSizes(r.spans); len(got) != len(r.sizes) {
			b.Fatalf("got stages of %v", got)
		}
	}
}
