package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// These tests hold each command to one rule: a run that hurt its users must not look healthy.

// giveUp makes the client leave after ms, having seen only what came before.
func (x *scripted) giveUp(ms float64) {
	x.request = `{"stream":true}`
	x.chunks = slices.DeleteFunc(x.chunks, func(c scriptedChunk) bool { return c.at >= ms })
	x.end = ms
	x.outcome = "client_closed"
}

func (x *scripted) waitInVain(ms float64) {
	x.chunks = nil
	x.giveUp(ms)
}

func (x *scripted) refuse(status int, ms float64, message string) {
	x.status = status
	x.chunks = []scriptedChunk{{ms, fmt.Sprintf(`{"error":{"message":%q}}`, message)}}
}

// where applies a change to the requests that pass a test.
func where(chosen func(i int) bool, change func(*scripted)) func(int, *scripted) {
	return func(i int, x *scripted) {
		if chosen(i) {
			change(x)
		}
	}
}

func every(n int) func(int) bool { return func(i int) bool { return i%n == 0 } }
func inABurst(i int) bool        { return i >= 90 && i < 120 }
func timesOut(x *scripted)       { x.waitInVain(5000) }
func getsA502(x *scripted)       { x.refuse(502, 3, "connection refused") }

// crawls gives a token each second, so that the client leaves.
func crawls(x *scripted) {
	for i := range x.chunks {
		x.chunks[i].at = 100 + 1000*float64(i)
	}
	x.giveUp(2500)
}

func TestGatesCountTheRequestsThatGaveUp(t *testing.T) {
	healthy := noisyRun(t, 1, 200, nil)
	someTimeOut := noisyRun(t, 2, 200, where(every(25), timesOut))
	halfTimeOut := noisyRun(t, 3, 200, where(every(2), timesOut))
	leavesEarly := func(x *scripted) { x.giveUp(100) }
	for name, c := range map[string]struct {
		a, b, gate, says string
		status           int
	}{
		"half give up":        {healthy, halfTimeOut, "ttft.p99>+10%", "50.0% of B's requests failed or gave up", 1},
		"and so the mean":     {healthy, halfTimeOut, "ttft.mean>+10%", "at least +", 1},
		"and so E2E":          {healthy, halfTimeOut, "e2e.p90>+1000ms", "with failed and cancelled requests", 1},
		"all give up":         {healthy, noisyRun(t, 3, 200, where(every(1), timesOut)), "ttft.p50>+10%", "FAILED", 1},
		"in one burst":        {healthy, noisyRun(t, 3, 200, where(inABurst, timesOut)), "ttft.p99>+10%", "FAILED", 1},
		"in a short run":      {noisyRun(t, 1, 8, nil), noisyRun(t, 3, 8, where(every(2), timesOut)), "ttft.p99>+10%", "FAILED", 1},
		"more hit a time-out": {someTimeOut, halfTimeOut, "ttft.p99>+10%", "against 4.0% of A's", 1},
		"a gateway times out": {healthy, noisyRun(t, 3, 200, where(every(4), func(x *scripted) { x.refuse(504, 30000, "timeout") })), "ttft.p99>+10%", "FAILED", 1},
		"slow tokens":         {healthy, noisyRun(t, 3, 200, where(every(2), crawls)), "tpot.mean>+10%", "FAILED", 1},
		"slow gaps":           {healthy, noisyRun(t, 3, 200, where(every(2), crawls)), "itl.p99>+10%", "FAILED", 1},
		"an outage":           {healthy, noisyRun(t, 3, 200, where(inABurst, getsA502)), "error_rate>+1%", "Failed requests rose from 0 of 200", 1},
		"the share":           {healthy, halfTimeOut, "cancel_rate>+1%", "FAILED", 1},

		"like time-outs":        {halfTimeOut, noisyRun(t, 4, 200, where(every(2), timesOut)), "ttft.p99>+10%", "PASSED", 0},
		"like impatience":       {noisyRun(t, 1, 200, where(every(5), leavesEarly)), noisyRun(t, 2, 200, where(every(5), leavesEarly)), "ttft.p99>+10%", "PASSED", 0},
		"a cure":                {halfTimeOut, noisyRun(t, 4, 200, slowOddTenant), "ttft.p99>+10%", "PASSED", 0},
		"refusals take no time": {healthy, noisyRun(t, 3, 200, where(every(4), getsA502)), "ttft.p99>+10%", "Failed requests rose", 0},
	} {
		if got := clitest.Run(t, "compare", c.a, c.b, "--fail-if", c.gate); got.Status != c.status || !clitest.Says(got.Stdout, c.says) {
			t.Errorf("%s: status %d, want %d and %q in\n%s", name, got.Status, c.status, c.says, got.Stdout)
		}
	}
}

func TestSurvivorsAreNeverCalledBetter(t *testing.T) {
	healthy := noisyRun(t, 1, 200, nil)
	isSlow := func(x *scripted) bool { return x.chunks[0].at > 100 }
	for name, breakIt := range map[string]func(*scripted){"Cancelled": timesOut, "Failed": getsA502} {
		broken := noisyRun(t, 2, 200, func(_ int, x *scripted) {
			if isSlow(x) {
				breakIt(x)
			}
		})
		text := clitest.OK(t, "compare", healthy, broken)
		alert := strings.Index(text, name+" requests rose")
		if alert < 0 || alert > strings.Index(text, "ttft") || strings.Contains(text, "better") {
			t.Errorf("%s", text)
		}
		// The released keys are still those of the ok requests.
		p99 := gjson.Get(clitest.OK(t, "compare", healthy, broken, "--format", "json"), `changes.#(name=="ttft.p99")`)
		if p99.Get("b").Num > 100 || p99.Get("percent.value").Num > -30 {
			t.Errorf("%s", p99.Raw)
		}
	}
}

func TestGroupsShowWhoGaveUpAndAfterHowLong(t *testing.T) {
	tape := noisyRun(t, 1, 20, func(i int, x *scripted) {
		switch {
		case i == 0:
			x.refuse(503, 40, "overloaded")
		case i%2 == 1 && i > 3:
			timesOut(x)
		}
	})
	wantValues(t, summaryJSON(t, tape, "--group-by", "labels.tenant"),
		"groups.0.failed_after_ms.p50=40 groups.0.cancelled_after_ms.p50=null groups.1.requests.cancelled=8 groups.1.cancelled_after_ms.p50=5000 failures.0.count=1")
	text := strings.Join(strings.Fields(clitest.OK(t, "analyze", tape, "--group-by", "labels.tenant")), " ")
	clitest.Contains(t, text, "labels.tenant n failed after cancelled after", "0 10 1 40.0 0 -", "1 10 0 - 8 5,000",
		"Cancelled 8 5,000", "HTTP 503 Service Unavailable for 1", "No findings, but 9 of 20 requests")
	wantValues(t, reportData(t, clitest.OK(t, "analyze", tape, "--group-by", "labels.tenant", "--format", "html")),
		"groups.1.summaries.0.cancelled_after_ms.p50=5000 runs.0.timeline.steps.#(cancelled>0).failed=0")
}

func TestABurstKeepsItsRateOfArrivals(t *testing.T) {
	var burst []scripted
	for i := range 96 {
		burst = append(burst, threeTokens(fmt.Sprint(i), 40*float64(i), 8000))
	}
	tape := scriptedTape(t, burst...)
	for _, key := range []string{"time:4s", "elapsed:4s", "model,time:4s"} {
		wantValues(t, summaryJSON(t, tape, "--group-by", key), "groups.#=1 groups.0.arrival_rate=24 groups.0.request_throughput=8.121827")
	}
	clitest.Contains(t, clitest.OK(t, "analyze", tape, "--group-by", "time:4s"), "arrived/s", " 24.0 ")
}

func TestCheckFailsARunInWhichNothingSucceeded(t *testing.T) {
	run := func(changes ...func(*scripted)) string {
		return noisyRun(t, 1, len(changes), func(i int, x *scripted) { changes[i](x) })
	}
	succeeds := func(*scripted) {}
	isLimited := func(x *scripted) { x.refuse(429, 3, "slow down") }
	isInterrupted := func(x *scripted) { x.chunks, x.outcome = x.chunks[:1], "interrupted" }
	isCut := func(x *scripted) { x.chunks = x.chunks[:1] }
	isHealthCheck := func(x *scripted) { x.path, x.chunks = "/health", []scriptedChunk{{1, "{}"}} }
	outage := run(getsA502, getsA502, isLimited)

	for name, c := range map[string]struct {
		args   []string
		status int
	}{
		"all refused":               {[]string{outage}, 1},
		"at any level":              {[]string{outage, "--fail-on", "note"}, 1},
		"never":                     {[]string{outage, "--fail-on", "never"}, 0},
		"the rest gave up":          {[]string{run(getsA502, timesOut)}, 1},
		"only health checks pass":   {[]string{run(isHealthCheck, getsA502, isHealthCheck)}, 1},
		"one among good ones":       {[]string{run(succeeds, isLimited)}, 0},
		"cancelled alone":           {[]string{run(timesOut)}, 0},
		"interrupted alone":         {[]string{run(isInterrupted), "--since", "2026-01-01"}, 0},
		"the one cause is ignored":  {[]string{run(isCut), "--ignore", "truncated-stream"}, 0},
		"a filter leaves nothing":   {[]string{run(succeeds), "--where", "model=absent"}, 2},
		"or only health checks":     {[]string{run(succeeds, isHealthCheck), "--id", "1"}, 2},
		"which never fails neither": {[]string{run(succeeds), "--where", "model=absent", "--fail-on", "never"}, 0},
	} {
		if got := clitest.Run(t, append([]string{"check"}, c.args...)...); got.Status != c.status {
			t.Errorf("%s: want status %d, got %+v", name, c.status, got)
		}
	}
	clitest.Contains(t, clitest.Run(t, "check", outage).Stdout,
		"failed: HTTP 502 Bad Gateway (2 requests)", "connection refused", "HTTP 429", "No request succeeded")
	wantValues(t, clitest.Run(t, "check", outage, "--format", "json").Stdout, "results.failed=3 failures.0.count=2 failures.1.count=1")
}

func TestDiffSeesWhatAGatewayChanged(t *testing.T) {
	chat := func(reason string, tokens int, pieces ...string) string {
		x := scripted{id: "e"}
		for _, piece := range pieces {
			x.chunks = append(x.chunks, textAt(1, piece))
		}
		finish := strings.Replace(stopEvent, `"stop"`, reason, 1)
		x.chunks = append(x.chunks, eventAt(2, finish), eventAt(2, usageEvent(tokens)), eventAt(2, "[DONE]"))
		return scriptedTape(t, x)
	}
	deltas := []string{"White", " light", " bends", " in", " a", " prism"}
	var snapshots []string
	for i := range deltas {
		snapshots = append(snapshots, strings.Join(deltas[:i+1], ""))
	}
	original := chat(`"length"`, 6, deltas...)
	for other, says := range map[string]string{
		chat(`"stop"`, 6, deltas...):      "finish reason: length against stop",
		chat(`null`, 6, deltas...):        "finish reason: length against none",
		chat(`"length"`, 9, deltas...):    "usage: 10 tokens in and 6 out against 10 tokens in and 9 out",
		chat(`"length"`, 6, snapshots...): "mode: delta against cumulative",
	} {
		if got := clitest.Run(t, "show", original, "--diff", other); got.Status != 1 || !strings.Contains(got.Stdout, says) {
			t.Errorf("want %q, got %+v", says, got)
		}
	}
	translated := clitest.WriteFile(t, "anthropic.json", `{"type":"message","role":"assistant","stop_reason":"max_tokens",`+
		`"content":[{"type":"text","text":"White light bends in a prism"}],"usage":{"input_tokens":4,"cache_read_input_tokens":6,"output_tokens":6}}`)
	clitest.Contains(t, clitest.OK(t, "show", original, "--diff", translated), "same     finish reason", "same     usage")
}

func TestGroupNamesInAPageQuoteNoPrompt(t *testing.T) {
	tape := noisyRun(t, 1, 4, func(_ int, x *scripted) {
		x.path = "/v1/chat/completions?q=PLANTED"
		x.refuse(400, 3, "cannot answer PLANTED")
	})
	for _, command := range [][]string{{"analyze", tape}, {"compare", tape, tape}} {
		args := slices.Concat(command, []string{"--format", "html", "--group-by", "error,url"})
		if page := clitest.OK(t, args...); strings.Contains(page, "PLANTED") || !strings.Contains(page, "HTTP 400 Bad Request, http") {
			t.Errorf("%s: %s", command[0], reportData(t, page))
		}
		clitest.Contains(t, clitest.OK(t, append(args, "--text")...), "cannot answer PLANTED, http")
	}
}
