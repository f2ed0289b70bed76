package compare

import (
	"math/rand/v2"
	"testing"

	"github.com/tokentape/tokentape/analyze"
)

// A queue is one server with Poisson arrivals and exponential service times, at this load.
type queue struct {
	requests, runs int
	load           float64
	// slowdown stretches all times.
	slowdown float64
}

func (q queue) fill(s *side, random *rand.Rand) {
	const warmUp, serviceMS = 500, 100
	for run := range q.runs {
		var now, free float64
		for i := range warmUp + q.requests {
			now += random.ExpFloat64() * serviceMS / q.load * q.slowdown
			wait, service := max(free-now, 0), random.ExpFloat64()*serviceMS*q.slowdown
			free = now + wait + service
			if i >= warmUp {
				s.add(&analyze.Request{
					Dialect: "openai-chat", Result: analyze.OK, StartUnixNS: new(int64(now * 1e6)), TTFT: new(wait + service),
					E2E: new(wait + service),
				}, run, maxSampleSize)
			}
		}
	}
}

var watched = []string{"ttft.mean", "ttft.p50", "ttft.p99", "request_throughput"}

// alarms returns how often each watched figure is called better or worse.
func alarms(a, b queue, trials int) map[string]float64 {
	random, shares := rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	for range trials {
		c := New(Options{})
		a.fill(&c.all[0], random)
		b.fill(&c.all[1], random)
		result := c.compare(&c.all)
		for _, name := range watched {
			if verdict := result.Change(name).Verdict; verdict == Better || verdict == Worse {
				shares[name] += 1 / float64(trials)
			}
		}
	}
	return shares
}

func trials() int {
	if testing.Short() {
		return 50
	}
	return 300
}

func TestIdenticalQueuesRarelyDiffer(t *testing.T) {
	for _, q := range []queue{{1000, 1, 0.8, 1}, {200, 4, 0.8, 1}} {
		for name, share := range alarms(q, q, trials()) {
			// Over 300 trials a true 5% stays below 9%; over 50, below 14%.
			if limit := 0.08 + 3/float64(trials()); share > limit {
				t.Errorf("%+v: %s raised a false alarm in %.1f%% of comparisons", q, name, 100*share)
			}
		}
	}
}

func TestASlowerQueueIsNoticed(t *testing.T) {
	shares := alarms(queue{1000, 1, 0.5, 1}, queue{1000, 1, 0.5, 2}, 50)
	for _, name := range watched {
		if shares[name] < 0.6 {
			t.Errorf("a doubling of %s was noticed in only %.0f%% of comparisons", name, 100*shares[name])
		}
	}
}

// BenchmarkFalseAlarms gives the table in docs/comparing.md.
func BenchmarkFalseAlarms(b *testing.B) {
	for _, c := range []struct {
		name string
		queue
	}{
		{"load=50/200", queue{200, 1, 0.5, 1}}, {"load=80/200", queue{200, 1, 0.8, 1}}, {"load=80/1000", queue{1000, 1, 0.8, 1}},
		{"load=80/5000", queue{5000, 1, 0.8, 1}}, {"load=80/5x200", queue{200, 5, 0.8, 1}}, {"load=95/1000", queue{1000, 1, 0.95, 1}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var shares map[string]float64
			for b.Loop() {
				shares = alarms(c.queue, c.queue, 2000)
			}
			for _, name := range watched {
				b.ReportMetric(100*shares[name], "%"+name)
			}
		})
	}
}
