package main

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestSortAndLimitApplyToEveryFormat(t *testing.T) {
	tape := noisyRun(t, 1, 200, where(every(7), timesOut))
	type row struct {
		Exchange string
		TTFT     *float64 `json:"ttft_ms"`
	}
	all := clitest.Decode[row](t, clitest.OK(t, "requests", tape, "--format", "jsonl", "--sort", "-ttft_ms"))
	for i := range all[1:] {
		if next := all[i+1].TTFT; next != nil && (all[i].TTFT == nil || *all[i].TTFT < *next) {
			t.Fatalf("row %d is out of order", i+1)
		}
	}
	top := []string{"requests", tape, "--sort", "-ttft", "--limit", "10"}
	table := requestTable(t, top[1:]...)
	for _, args := range [][]string{top, {"requests", table}} {
		got := clitest.Decode[row](t, clitest.Run(t, append(args, "--format", "jsonl")...).Stdout)
		if !slices.EqualFunc(got, all[:10], func(a, b row) bool { return a.Exchange == b.Exchange }) {
			t.Errorf("%q gives %v", args, got)
		}
	}
	got := clitest.Run(t, append(top, "--format", "csv", "--columns", "exchange,labels.tenant")...)
	if rows, _ := csv.NewReader(strings.NewReader(got.Stdout)).ReadAll(); len(rows) != 11 || len(rows[0]) != 2 || rows[1][0] != all[0].Exchange {
		t.Errorf("got %q", rows)
	}
	clitest.Contains(t, got.Stderr, "not listed for lack of ttft_ms: 29 requests")
	wantRefusal(t, "--limit must be", "requests", tape, "--limit", "0")
	wantRefusal(t, `no field "tfft"`, "requests", tape, "--sort", "-tfft")
}

func TestFailuresAreGroupedWithTheirModel(t *testing.T) {
	tape := noisyRun(t, 1, 20, func(i int, x *scripted) {
		x.request = `{"model":"alias","stream":true}`
		x.chunks[0] = eventAt(50, `{"model":"served-7b","choices":[{"index":0,"delta":{"content":"one"}}]}`)
		if i < 5 {
			getsA502(x)
		}
	})
	wantValues(t, summaryJSON(t, tape, "--group-by", "model"), `groups.#=1 groups.0.name="served-7b" groups.0.requests.failed=5`)
	wantValues(t, summaryJSON(t, tape, "--group-by", "requested_model"), `groups.#=1 groups.0.name="alias" groups.0.requests.failed=5`)
	wantValues(t, summaryJSON(t, tape, "--where", "model=alias"), "requests.total=5")
}

func TestSummariesFit80ColumnsAndEndWithACommandThatWorks(t *testing.T) {
	const run, incident = "metrics/run.jsonl", "incidents/llamacpp.parquet"
	for _, args := range [][]string{
		{"analyze", run}, {"analyze", run, "--group-by", "dialect,result", "--goodput", "ttft:300"}, {"analyze", run, "--definitions", "vllm"},
		{"analyze", run, "--definitions", "all", "--where", "result=ok"}, {"analyze", incident, "--group-by", "stages", "--skip", "3"},
		{"analyze", "conversations/anthropic.parquet", "--prices", "conversations/prices.json"}, {"analyze", "imports/vllm.json"},
		{"analyze", "faults/chat-cumulative.sse", "--dialect", "openai-chat"}, {"compare", run, incident, "--group-by", "model"},
		{"check", incident}, {"explain", incident},
	} {
		inFixtures := func(args []string) clitest.Result {
			cmd := clitest.Command(t, args...)
			cmd.Dir = clitest.Fixture("")
			return clitest.Finish(t, cmd)
		}
		lines := strings.Split(strings.TrimSpace(inFixtures(args).Stdout), "\n")
		for _, line := range lines {
			if runewidth.StringWidth(line) > 80 && !strings.HasPrefix(strings.TrimSpace(line), "tokentape ") {
				t.Errorf("%q prints %q", args, line)
			}
		}
		_, next, isCommand := strings.Cut(lines[len(lines)-1], "tokentape ")
		if got := inFixtures(strings.Fields(strings.ReplaceAll(next, "'", ""))); !isCommand || got.Status > 1 || got.Stdout == "" {
			t.Errorf("%q ends with %q, which gives %+v", args, lines[len(lines)-1], got)
		}
	}
}

func TestTheShellCompletesFieldsAndChecks(t *testing.T) {
	for typed, want := range map[string]string{
		"requests --sort model,-ttf": "model,-ttft_ms", "analyze --where req": "requested_model", "check --where result!=can": "result!=cancelled",
		"requests --where findings=stal": "findings=stall", "check --explain cumulative-t": "cumulative-text", "compare --group-by sta": "stages",
	} {
		clitest.Contains(t, clitest.OK(t, append([]string{"__complete"}, strings.Fields(typed)...)...), want+"\n")
	}
}

func TestTwoPartsOfOneTapeAreCompared(t *testing.T) {
	tape := noisyRun(t, 0, 200, slowOddTenant)
	compared := func(a, b string) string {
		return clitest.OK(t, "compare", tape, "--a", a, "--b", b, "--format", "json")
	}
	wantValues(t, compared("labels.tenant=0", "labels.tenant=1"), `a.requests.total=100 changes.0.verdict="worse"`)
	wantValues(t, compared("..2026-03-01T00:00:05Z", "2026-03-01T00:00:05Z.."), "a.requests.total=50 b.requests.total=150")
	wantRefusal(t, "the earlier time comes first", "compare", tape, "--a", "1h..2h", "--b", "1h..")
}

func TestLabelsComeFromBodiesAndUpstreamsOfAnyTape(t *testing.T) {
	tape := noisyRun(t, 1, 4, func(i int, x *scripted) {
		x.request = fmt.Sprintf(`{"user":"u%d","metadata":{"team":7}}`, i%2)
	})
	wantValues(t, summaryJSON(t, tape, "--group-by", "labels.user"), `groups.#.name=["u0","u1"]`)
	wantValues(t, summaryJSON(t, tape, "--label-body", "metadata.team", "--label-upstream", "near=127.0.0.1", "--where", "labels.team=7 and labels.upstream=near"), "requests.total=4")
	if rows := clitest.OK(t, "requests", tape, "--format", "jsonl"); strings.Contains(rows, "u0") {
		t.Error("a user's id is printed unasked")
	}
}
