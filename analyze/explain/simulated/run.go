// Package simulated makes up runs of a batching model server, with incidents whose
// cause is known. The demo, the benchmark and the tests of explain use them. It is
// shared between tokentape's folders and is not API.
//
// An incident changes only what a real one would: the traffic, the engine or the
// delivery. Waits and stalls then follow from the engine's scheduling. Times are
// seconds from the run's start.
package simulated

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// A Run is a server and its traffic. The same Run always gives the same tape.
type Run struct {
	Seed    uint64
	Start   time.Time
	Seconds float64
	Server  Server
	Traffic Traffic
	// Culprit is the tenant behind the incidents that have one. By default it is drawn at random.
	Culprit string

	incidents []*incident
}

// A Server is a fleet of like engines that batch continuously.
type Server struct {
	Replicas int
	// Slots is how many requests an engine works on at a time.
	Slots int
	// Step is the time of one decoding step, and each stream in the batch adds PerStream times that.
	Step, PerStream float64
	// Jitter is the standard deviation of the logarithm of a step's time.
	Jitter float64
	// Drafts is the most tokens that speculative decoding adds to a step.
	Drafts int
	// PrefillRate is the prompt tokens read in a second, and Chunk is the most that one step reads, or 0 for no limit.
	PrefillRate float64
	Chunk       int
	// SeparatePrefill has prompts read elsewhere, so that they hold up no stream.
	SeparatePrefill bool
	// Memory is how many tokens an engine can hold, or 0 for no limit.
	Memory int
	// Latency is the usual time for a request to reach an engine.
	Latency float64
	// NoUsage leaves the token counts out of the replies.
	NoUsage bool
}

// Traffic is what each replica is sent when nothing is wrong.
type Traffic struct {
	// Streams is how many run at a time, on average.
	Streams float64
	// Clients, if not 0, each wait for a reply before they send again. Otherwise requests come at random.
	Clients int
	// Swing is how far the rate rises and falls over the run, as a share of its mean.
	Swing float64
	// Tenants are in order of their share of the requests.
	Tenants []string
	// Prompt and Reply are median lengths in tokens, and Spread is the standard deviation of their logarithms.
	Prompt, Reply, Spread float64
	// Prefix is the tokens before each prompt that the server has in its cache.
	Prefix int
	// Stragglers is the share of requests that are late for no reason.
	Stragglers float64
}

// Model is the name of the model that a run serves.
const Model = "simulated-8b"

// Exchanges simulates the run, and yields its exchanges in order of start.
func (r *Run) Exchanges() iter.Seq[*tape.Exchange] {
	return func(yield func(*tape.Exchange) bool) {
		random := dice{rand.New(rand.NewPCG(r.Seed, 1))}
		var jobs []*job
		for _, e := range r.engines(random) {
			jobs = append(jobs, e.serve()...)
		}
		slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.start, b.start) })
		for i, j := range jobs {
			if !yield(r.exchange(i, j)) {
				return
			}
		}
	}
}

// gap is the usual time between a stream's steps.
func (r *Run) gap() float64 { return r.Server.Step * (1 + r.Server.PerStream*r.Traffic.Streams) }

// duration is about how long a usual request takes.
func (r *Run) duration() float64 {
	tokens := r.Traffic.Reply * math.Exp(r.Traffic.Spread*r.Traffic.Spread/2)
	return tokens*r.gap()/(1+float64(r.Server.Drafts)/2) + r.Traffic.Prompt/r.Server.PrefillRate
}

// rate is the requests that a replica is sent in a second.
func (r *Run) rate() float64 { return r.Traffic.Streams / r.duration() }

// noticeable is a delay that anybody would call slow on this server.
func (r *Run) noticeable() float64 { return max(0.5, 25*r.gap()) }

// dice draw the random values of a run.
type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// scale draws a value whose logarithm is uniform.
func (d dice) scale(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// around draws a value whose logarithm is normal.
func (d dice) around(median, spread float64) float64 {
	return median * math.Exp(spread*d.NormFloat64())
}

func (d dice) chance(share float64) bool { return d.Float64() < share }
