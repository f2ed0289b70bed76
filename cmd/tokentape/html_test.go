package main

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// reportData returns the JSON in a report.
func reportData(t *testing.T, page string) string {
	t.Helper()
	_, rest, found := strings.Cut(page, `<script type="application/json" id="data">`)
	if !found {
		t.Fatalf("no data in %.200s", page)
	}
	data, _, _ := strings.Cut(rest, "</script>")
	return data
}

type reportedRun struct {
	Histograms map[string]struct{ N int }
	Timeline   struct {
		Steps []struct{ From, To, OK, Failed, Tokens, Concurrency float64 }
	}
	Requests []struct {
		Row     reportedRow
		Sampled bool
		Trace   *struct {
			Gaps   []float64
			Pauses [][2]float64
		}
	}
}

type reportedRow struct {
	ID, Result string
	Findings   []string
	TTFT, E2E  float64
}

func TestReportCountsAllRequestsAndListsTheTellingOnes(t *testing.T) {
	const requests = 6000 // more than a page lists
	tape := filepath.Join(t.TempDir(), "run.parquet")
	if err := (clitest.Traffic{Requests: requests, Tokens: 2, Step: 200 * time.Millisecond}).Write(tape); err != nil {
		t.Fatal(err)
	}
	page := clitest.OK(t, "analyze", tape, "--format", "html")
	run := clitest.Decode[struct{ Runs []reportedRun }](t, reportData(t, page))[0].Runs[0]

	var ok, failed, tokens, busy, slowest float64
	var slowestID string
	for _, r := range clitest.Decode[struct {
		Exchange, Result string
		Tokens           float64 `json:"output_tokens"`
		TTFT             float64 `json:"ttft_ms"`
		E2E              float64 `json:"e2e_ms"`
	}](t, clitest.OK(t, "requests", tape, "--format", "jsonl")) {
		busy += r.E2E / 1000
		switch r.Result {
		case "failed":
			failed++
		case "ok":
			ok, tokens = ok+1, tokens+r.Tokens
			if r.TTFT > slowest {
				slowest, slowestID = r.TTFT, r.Exchange
			}
		}
	}
	if n := run.Histograms["ttft"].N; n != int(ok) || failed == 0 {
		t.Errorf("the histogram has %d of %v ok requests, beside %v failed", n, ok, failed)
	}
	for _, s := range run.Timeline.Steps {
		seconds := (s.To - s.From) / 1000
		ok, failed, tokens, busy = ok-s.OK*seconds, failed-s.Failed*seconds, tokens-s.Tokens*seconds, busy-s.Concurrency*seconds
	}
	if left := []float64{ok, failed, tokens, busy}; slices.ContainsFunc(left, func(x float64) bool { return math.Abs(x) > 1e-3 }) {
		t.Errorf("the timeline misses %v of the ok, failed, tokens and busy seconds", left)
	}

	var hasSlowest, hasStall bool
	for _, r := range run.Requests {
		hasSlowest = hasSlowest || r.Row.ID == slowestID && r.Trace != nil
		hasStall = hasStall || slices.Contains(r.Row.Findings, "stall") && r.Trace.Pauses[0][1]-r.Trace.Pauses[0][0] >= 10_000
	}
	if n := len(run.Requests); n >= requests || !hasSlowest || !hasStall {
		t.Errorf("%d requests are listed; the slowest: %v; a stall with its silence: %v", n, hasSlowest, hasStall)
	}
	if !testing.Short() && page != clitest.OK(t, "analyze", tape, "--format", "html") {
		t.Error("the same tape gave another page")
	}
}

func TestReportHasTextOnlyIfAsked(t *testing.T) {
	event := func(delta string) string { return `data: {"choices":[{"index":0,"delta":` + delta + "}]}\n\n" }
	said := func(text string) string { return event(`{"content":"` + text + `"}`) }
	const finish = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	replies := []struct {
		status int
		body   string
	}{
		{200, said("The private0 word") + finish},
		{200, said("private1 is") + said("private1 is said") + said("private1 is said again") + said("private1 is said again and again") + finish},
		{200, said("Hello") + `data: {"error":{"message":"cannot say private2"}}` + "\n\n"},
		{400, `{"error":{"message":"the prompt private3 is refused"}}`},
		{200, said("Hello") + "data: private4 {\n\n" + finish},
		{200, event(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{private5"}}]}`) + finish},
		{200, event(`{"reasoning_content":"private6"}`) + said("private7<|im_end|>") + finish},
	}
	var tape strings.Builder
	for i, reply := range replies {
		for _, row := range []map[string]any{
			{"kind": "request", "method": "POST", "url": "http://127.0.0.1/v1/chat/completions?q=private", "data": `{"messages":[{"role":"user","content":"private8"}]}`},
			{"kind": "response", "status": reply.status},
			{"kind": "chunk", "data": reply.body},
			{"kind": "end", "outcome": "complete"},
		} {
			row["exchange"] = fmt.Sprint("e", i)
			if err := json.NewEncoder(&tape).Encode(row); err != nil {
				t.Fatal(err)
			}
		}
	}
	report := func(flags ...string) string {
		cmd := clitest.Command(t, append([]string{"analyze", "-", "--format", "html"}, flags...)...)
		cmd.Stdin = strings.NewReader(tape.String())
		return reportData(t, clitest.Finish(t, cmd).Stdout)
	}
	without, with := report(), report("--text")
	if at := strings.Index(without, "private"); at >= 0 {
		t.Errorf("without --text the page has %s", without[max(at-80, 0):at+20])
	}
	clitest.Contains(t, without, `"repeated":16,"fresh":6`, "HTTP 400 Bad Request")
	for i := range 9 {
		clitest.Contains(t, with, fmt.Sprint("private", i))
	}
}

func TestReportQuotesNoFixture(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"faults/*-*", "servers/*-*.jsonl"} {
		found, _ := filepath.Glob(clitest.Fixture(pattern))
		paths = append(paths, found...)
	}
	data := reportData(t, clitest.OK(t, append([]string{"analyze", "--format", "html"}, paths...)...))
	listed := string(clitest.Decode[struct{ Runs json.RawMessage }](t, data)[0].Runs)
	rows := clitest.Decode[struct{ Text, Reasoning string }](t, clitest.OK(t, append([]string{"requests", "--text", "--format", "jsonl"}, paths...)...))
	if len(rows) < 100 {
		t.Fatalf("only %d requests", len(rows))
	}
	const telling = 16
	for _, r := range rows {
		for text := r.Text + r.Reasoning; len(text) >= telling; text = text[telling/2:] {
			if strings.Contains(listed, text[:telling]) {
				t.Errorf("the page has %q", text[:telling])
			}
		}
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	clitest.Contains(t, clitest.OK(t, "--version"), "tokentape version ", "(commit ", ", go1.")
}
