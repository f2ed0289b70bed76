package main

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// noisyRun has requests 100 ms apart, of two tenants, with TTFTs from 50 to 150 ms. Each is passed to alter.
func noisyRun(t *testing.T, seed uint64, requests int, alter func(i int, x *scripted)) string {
	t.Helper()
	random, exchanges := rand.New(rand.NewPCG(seed, 0)), make([]scripted, requests)
	for i := range exchanges {
		exchanges[i] = threeTokens(fmt.Sprint(i), float64(seed)*1e6+100*float64(i), 50+100*random.Float64())
		exchanges[i].labels = map[string]string{"tenant": fmt.Sprint(i % 2)}
		if alter != nil {
			alter(i, &exchanges[i])
		}
	}
	return scriptedTape(t, exchanges...)
}

func slowOddTenant(i int, x *scripted) {
	for j := range x.chunks {
		x.chunks[j].at += float64(i%2) * 100
	}
}

func TestGatesNeedBothTheLimitAndTheInterval(t *testing.T) {
	before, same, slower := noisyRun(t, 1, 200, nil), noisyRun(t, 2, 200, nil), noisyRun(t, 3, 200, slowOddTenant)
	for _, c := range []struct {
		after, gate, says string
		status            int
	}{
		{slower, "ttft.p99>+10%", "FAILED", 1},
		{slower, "e2e_ms.mean > +20ms", "FAILED", 1},
		{slower, "ttft.p99>+200%", "within the limit", 0},
		{slower, "output_throughput<-5%", "within the limit", 0},
		{slower, "new-findings", "PASSED", 0},
		{noisyRun(t, 3, 4, slowOddTenant), "ttft.p90>+1%", "too few requests", 0},
	} {
		if got := clitest.Run(t, "compare", before, c.after, "--fail-if", c.gate); got.Status != c.status || !clitest.Says(got.Stdout, c.says) {
			t.Errorf("%s: status %d, want %d and %q in\n%s", c.gate, got.Status, c.status, c.says, got.Stdout)
		}
	}
	// One of the two directions is beyond its limit, by chance alone.
	clitest.Contains(t, clitest.OK(t, "compare", before, same, "--fail-if", "ttft.mean>0", "--fail-if", "ttft.mean<0"), "may be noise")
	wantRefusal(t, "not a level", "compare", before, same, "--fail-if", "ttft.p99>200")
	wantRefusal(t, "needs a statistic", "compare", before, same, "--fail-if", "ttft>+5%")
	wantRefusal(t, "cannot be judged", "compare", before, clitest.Fixture("servers/llamacpp-chat-blocking-n2.jsonl"), "--fail-if", "ttft.p99>+5%")
	wantRefusal(t, "no requests to compare", "compare", before, same, "--where", "model=absent")
}

func TestCompareByGroup(t *testing.T) {
	got := clitest.OK(t, "compare", noisyRun(t, 1, 200, nil), noisyRun(t, 3, 200, slowOddTenant), "--group-by", "labels.tenant", "--format", "json")
	wantValues(t, got, `groups.#.name=["0","1"] groups.#.changes.0.verdict=["unproven","worse"] changes.0.name="ttft.mean"`)
	if change := gjson.Get(got, "groups.1.changes.0.difference"); change.Get("low").Num > 100 || change.Get("high").Num < 100 {
		t.Errorf("the interval misses the true 100 ms: %s", change.Raw)
	}
}

func TestCompareSeveralRunsASide(t *testing.T) {
	args := []string{"compare", "--format", "json"}
	for seed := range uint64(3) {
		args = append(args, noisyRun(t, seed, 40, nil))
	}
	args = append(args, "--")
	for seed := range uint64(3) {
		args = append(args, noisyRun(t, 3+seed, 40, slowOddTenant))
	}
	got := clitest.OK(t, args...)
	wantValues(t, got, `runs_a.#=3 b.requests.ok=120 changes.0.verdict="worse"`)
	if rate := gjson.Get(got, "a.request_throughput").Num; rate < 9.5 || rate > 10.5 {
		t.Errorf("throughput is %v; it should be near 10, without the pauses between runs", rate)
	}
}

func TestCompareSaysWhatElseDiffers(t *testing.T) {
	before := noisyRun(t, 1, 30, func(_ int, x *scripted) { x.request = `{"model":"small"}` })
	after := noisyRun(t, 2, 30, func(i int, x *scripted) {
		x.request, x.start, x.chunks[4] = `{"model":"large"}`, float64(i)*1000, eventAt(x.chunks[4].at, usageEvent(6))
		if i%2 == 0 {
			x.chunks = x.chunks[:2]
		}
	})
	got := clitest.Run(t, "compare", before, after, "--fail-if", "new-findings", "--fail-if", "error_rate>+1%")
	clitest.Contains(t, got.Stdout, "Few samples", "small in A, large in B", "replies average 3 tokens in A and 6 in B", "10 requests/s arrived in A and 1 in B",
		"FAILED new-findings: truncated-stream appeared", "FAILED error_rate>+1%: +50 points")
	clitest.Contains(t, clitest.OK(t, "compare", after, before, "--format", "markdown"), "| error | truncated-stream | 15 | 0 | went |")
}

func TestFewRequestsWithoutFailuresDoNotMakeTheErrorRateCertain(t *testing.T) {
	got := clitest.OK(t, "compare", noisyRun(t, 1, 30, nil), noisyRun(t, 2, 30, nil), "--format", "json")
	change := gjson.Get(got, `changes.#(name=="error_rate").difference`)
	// Wilson's upper bound for none of 30 is 1.96² / (30 + 1.96²).
	if interval := fmt.Sprintf("%.2f to %.2f", change.Get("low").Float(), change.Get("high").Float()); interval != "-11.35 to 11.35" {
		t.Errorf("the interval is %s points", interval)
	}
}
