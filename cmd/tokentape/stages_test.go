package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// sweepTape has five seconds at each rate, with no pause, to a server that answers one request every 50 ms.
func sweepTape(t *testing.T, rates ...int) string {
	var exchanges []scripted
	free := 0.0
	for stage, rate := range rates {
		for i := range 5 * rate {
			start := 5000*float64(stage) + 1000*float64(i)/float64(rate)
			free = max(free, start) + 50
			x := threeTokens(fmt.Sprint("e", len(exchanges)), start, free-start)
			x.labels = map[string]string{"stage": string(rune('z' - stage))}
			exchanges = append(exchanges, x)
		}
	}
	return scriptedTape(t, exchanges...)
}

func TestStagesOfASweep(t *testing.T) {
	sweep := sweepTape(t, 4, 10, 40)
	wantValues(t, summaryJSON(t, sweep, "--group-by", "stages"), `groups.#.name=["1","2","3"] groups.#.saturated=[false,false,true]
		groups.0.offered_rate=4 groups.0.achieved_rate=4 groups.2.offered_rate=40 groups.2.achieved_rate=20`)
	clitest.Contains(t, clitest.OK(t, "analyze", sweep, "--group-by", "stages"), "offered/s", "saturated in stage 3 (latency keeps growing)")
	clitest.Contains(t, clitest.OK(t, "analyze", sweep, "--group-by", "stages", "--format", "html"), `"saturation":"The server is saturated in stage 3`)
	wantValues(t, summaryJSON(t, sweep, "--group-by", "labels.stage"), `groups.#.name=["z","y","x"]`)
	wantValues(t, summaryJSON(t, sweep, "--group-by", "stages:5s,10s"), `groups.#.requests.total=[20,50,200] groups.2.saturated=true`)
}

func TestASteadyRunIsOneStage(t *testing.T) {
	wantValues(t, summaryJSON(t, sweepTape(t, 10, 10, 10), "--group-by", "stages"), `groups.#.requests.total=[150] groups.0.saturated=false`)
}

func TestStagesNeedStartTimes(t *testing.T) {
	wantRefusal(t, "no start times", "analyze", imported("curl.sse"), "--group-by", "stages")
}

func TestAStageThatKeepsUpMayStillFail(t *testing.T) {
	var exchanges []scripted
	for i := range 40 {
		x := threeTokens(fmt.Sprint("e", i), 100*float64(i), 50)
		if i%2 == 0 {
			x.chunks = x.chunks[:1]
		}
		exchanges = append(exchanges, x)
	}
	clitest.Contains(t, clitest.OK(t, "analyze", scriptedTape(t, exchanges...), "--group-by", "stages"), "where 20 of 40 requests failed")
}

func TestSummariesAreShownAsStated(t *testing.T) {
	summary := func(ttft int) string {
		const text = `{"num_prompts":10,"completed":8,"duration":2,"total_output_tokens":160,"request_rate":6,"median_ttft_ms":%d}`
		return clitest.WriteFile(t, "summary.json", fmt.Sprintf(text, ttft))
	}
	before, after := summary(300), summary(450)
	clitest.Contains(t, clitest.OK(t, "analyze", before), "10: 8 ok, 2 failed", "300.0", "--save-detailed", "Not checked for faults")
	clitest.Contains(t, clitest.OK(t, "analyze", before, "--format", "html"), `"ttft_ms.p50":300`, `"failed":2`)
	clitest.Contains(t, clitest.OK(t, "compare", before, after), "+50.0%", "no intervals")
	clitest.Contains(t, clitest.OK(t, "check", before), "no requests to check")
	wantRefusal(t, "only a summary", "analyze", before, "--format", "vllm")
}

func TestAnOutputFolderIsOneRun(t *testing.T) {
	records, err := os.ReadFile(imported("aiperf.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		"profile_export.jsonl":       string(records),
		"profile_export_aiperf.json": `{"aiperf_version":"0.6.0","request_count":{"avg":1},"error_summary":[]}`,
		"profile_export_aiperf.csv":  "Metric,avg\n",
		"inputs.json":                `{"data":[]}`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, want := benchmarkSummary(t, folder), benchmarkSummary(t, imported("aiperf.jsonl"))
	if got.Requests != want.Requests || len(got.Benchmarks) != 1 {
		t.Errorf("got %+v in %d runs, want %+v in one", got.Requests, len(got.Benchmarks), want.Requests)
	}
}
