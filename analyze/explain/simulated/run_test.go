package simulated

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

func steadyRun() *Run {
	return &Run{
		Start:   time.Unix(1e9, 0),
		Seconds: 20,
		Server:  Server{Slots: 5, Step: 0.02, PrefillRate: 20_000, Latency: 0.001},
		Traffic: Traffic{Streams: 1, Tenants: []string{"web"}, Prompt: 100, Reply: 30},
	}
}

func requestsOf(t *testing.T, r *Run) []*analyze.Request {
	analyzer, err := analyze.New(analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var requests []*analyze.Request
	for x := range r.Exchanges() {
		requests = append(requests, analyzer.Generations(x)[0].Request)
	}
	return requests
}

func TestASteadyRunGivesFaultlessStreamsAtItsSpeed(t *testing.T) {
	requests := requestsOf(t, steadyRun())
	if len(requests) < 15 {
		t.Fatalf("%d requests", len(requests))
	}
	for _, r := range requests {
		if r.Result != analyze.OK || len(r.Findings) > 0 || *r.TPOT < 19.9 || *r.TPOT > 22 {
			t.Errorf("%s is %s, with %v and a TPOT of %v", r.Exchange, r.Result, r.Findings, *r.TPOT)
		}
	}
}

func TestABurstFillsTheSlotsAndNoMore(t *testing.T) {
	r := steadyRun()
	r.Stage("queueing", 0.4, 0.6)
	var producing []span
	for _, request := range requestsOf(t, r) {
		start := float64(*request.StartUnixNS-r.Start.UnixNano()) / 1e6
		producing = append(producing, span{start + *request.TTFT, start + *request.E2E})
	}
	most := 0
	for _, one := range producing {
		beside := slices.DeleteFunc(slices.Clone(producing), func(other span) bool { return !other.holds(one.from + 1) })
		most = max(most, len(beside))
	}
	if most != r.Server.Slots {
		t.Errorf("up to %d streams ran in %d slots", most, r.Server.Slots)
	}
}

func TestTheSameRunGivesTheSameTape(t *testing.T) {
	endings := func() []tape.End {
		r := steadyRun()
		r.Stage("retries", 0.4, 0.6)
		var ends []tape.End
		for x := range r.Exchanges() {
			ends = append(ends, x.End)
		}
		return ends
	}
	if diff := cmp.Diff(endings(), endings(), cmp.AllowUnexported(tape.Offset{})); diff != "" {
		t.Error(diff)
	}
}
