package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/explain/simulated"
	"github.com/tokentape/tokentape/formats/tape"
)

// stretchSeconds is the length of a stretch of about 2,000 requests, each of which has one incident.
const stretchSeconds = 180

// troubledStretches yields the traffic of one simulated server without end. Its replies
// are short, which leaves analyze little to do beside what explain does for each request.
func troubledStretches(yield func(*tape.Exchange) bool) {
	causes := []string{"queueing", "server-pause", "prefill-interference", "unknown", "slow-client"}
	for n := 0; ; n++ {
		run := simulated.Run{
			Seed:    uint64(n),
			Start:   time.Unix(1766650000, 0).Add(time.Duration(n) * stretchSeconds * time.Second),
			Seconds: stretchSeconds,
			Server:  simulated.Server{Slots: 24, Step: 0.025, PerStream: 0.005, Jitter: 0.1, PrefillRate: 15_000, Latency: 0.005},
			Traffic: simulated.Traffic{Streams: 6, Tenants: []string{"web", "search", "support"}, Prompt: 100, Reply: 20, Spread: 0.4},
		}
		run.Stage(causes[n%len(causes)], 0.4, 0.5)
		for x := range run.Exchanges() {
			if !yield(x) {
				return
			}
		}
	}
}

func (b *bench) explaining() error {
	next, stop := iter.Pull(troubledStretches)
	defer stop()
	g, err := b.tape("incidents", 1_000_000/b.shrink, func(int) *tape.Exchange {
		x, _ := next()
		return x
	})
	if err != nil {
		return err
	}
	forgetPeakMemory()
	results, err := inTurn(min(b.runs, 3), b.analyzeCommand(g), command(b.tokentape, "explain", g.path, "--format", "json"))
	if err != nil {
		return err
	}
	analyzed := results[0]
	explained := results[1]
	var explanation explain.Explanation
	if err := json.Unmarshal(explained.output, &explanation); err != nil {
		return err
	}
	if explanation.Judged != g.exchanges {
		return fmt.Errorf("explain judged %d of %d requests", explanation.Judged, g.exchanges)
	}

	title := fmt.Sprintf("explain, on %d requests with %d episodes", g.exchanges, len(explanation.Episodes))
	startTable(title, "what", "analyze", "explain", "ratio", "target")
	printTimes := func(what string, base, own time.Duration) {
		fmt.Printf("| %s | %.1f s | %.1f s | %.2f | %s |\n", what, base.Seconds(), own.Seconds(), ratio(own, base), b.atMost(ratio(own, base), 2))
	}
	printTimes("CPU time", analyzed.cpu, explained.cpu)
	printTimes("wall time", analyzed.wall, explained.wall)
	if peak := explained.peakBytes >> 20; peak > 0 {
		fmt.Printf("| peak memory | %d MiB | %d MiB | | %s |\n", analyzed.peakBytes>>20, peak, b.atMost(float64(peak), 1024))
	}
	return nil
}
