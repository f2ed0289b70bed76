package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

// sweep is out of time order, as a recorder's tapes are. Its requests take 420, 220, 120 and 320 ms.
func sweep() []scripted {
	exchanges := []scripted{threeTokens("d", 2000, 400), threeTokens("b", 100, 200), threeTokens("a", 0, 100), threeTokens("c", 1000, 300)}
	for i, rate := range []string{"10", "2", "2", "10"} {
		exchanges[i].labels = map[string]string{"rate": rate}
	}
	return exchanges
}

func TestLengthsConcurrencyPercentilesAndGoodput(t *testing.T) {
	summary := summaryJSON(t, scriptedTape(t, sweep()...), "--percentiles", "25,99.9", "--goodput", "ttft:300,tpot:10 e2el:1s")
	wantValues(t, summary, `input_length.mean=10 output_length.max=3 concurrency.peak=2 concurrency.mean=0.4462810 input_throughput=16.528926
		ttft_ms.p25=175 ttft_ms.p99\.9=399.7 ttft_ms.p50=250 goodput.requests=3 goodput.share=0.75 goodput.throughput=1.2396694`)
	wantValues(t, summaryJSON(t, clitest.Fixture("metrics/run.jsonl"), "--goodput", "tpot:1000"), "goodput.requests=18 goodput.unjudged=2")
}

func TestSkipGoesByStart(t *testing.T) {
	tape := scriptedTape(t, sweep()...)
	wantValues(t, summaryJSON(t, tape, "--skip", "1"), "requests.total=3 ttft_ms.min=200")
	wantValues(t, summaryJSON(t, tape, "--skip", "1s"), "requests.total=2 ttft_ms.min=300 duration_s=1.42")
	wantValues(t, summaryJSON(t, tape, "--skip", "9"), "requests.total=0")

	piped := clitest.Command(t, "analyze", "-", "--skip", "3", "--format", "json")
	piped.Stdin = strings.NewReader(scriptedRows(sweep()...))
	wantValues(t, clitest.Finish(t, piped).Stdout, "requests.total=1 ttft_ms.min=400")
}

func TestGroups(t *testing.T) {
	tape := scriptedTape(t, sweep()...)
	for by, want := range map[string]string{
		"labels.rate":              `groups.#.name=["2","10"] groups.#.ttft_ms.mean=[150,350] groups.0.duration_s=0.32 groups.0.concurrency.peak=2`,
		"model,path":               `groups.#=1 groups.0.key={"model":null,"path":"/v1/chat/completions"}`,
		"file":                     `groups.#.requests.total=[4]`,
		"elapsed:1s":               `groups.#.name=["0s-1s","1s-2s","2s-3s"]`,
		"time:2s":                  `groups.#.name=["2026-03-01T00:00:00Z","2026-03-01T00:00:02Z"] groups.#.requests.ok=[3,1]`,
		"stages:100ms,2s":          `groups.#.requests.total=[1,2,1] groups.1.output_tokens=6`,
		"stages:2026-03-01T00:00Z": `groups.#.requests.total=[4]`,
	} {
		wantValues(t, summaryJSON(t, tape, "--group-by", by), want)
	}
	wantRefusal(t, "rising boundaries", "analyze", tape, "--group-by", "stages:2s,1s")
	wantRefusal(t, `no field "modle"`, "analyze", tape, "--group-by", "modle")
}

// awkward has a different answer under every tool: a role-only event, an event
// split between reads, two tokens in one event, and a slow ending.
func awkward() scripted {
	first := textAt(100, "a").data
	return scripted{id: "x", end: 200, chunks: []scriptedChunk{
		eventAt(10, `{"choices":[{"index":0,"delta":{"role":"assistant"}}]}`), {90, first[:20]}, {100, first[20:]}, textAt(110, "b"), textAt(160, "c d"),
		eventAt(172, stopEvent), eventAt(180, usageEvent(4)), eventAt(190, "[DONE]"),
	}}
}

func TestDefinitionsOfLatency(t *testing.T) {
	tape := scriptedTape(t, awkward())
	all := summaryJSON(t, tape, "--definitions", "all")
	wantValues(t, all, "ttft_ms.mean=100 tpot_ms.mean=20 itl_ms.mean=30 e2e_ms.mean=200")
	for tool, want := range map[string]string{
		"vllm":     "ttft_ms.mean=10 tpot_ms.mean=56.666667 itl_ms.n=4 itl_ms.max=90 e2e_ms.mean=180 duration_s=0.2",
		"sglang":   "ttft_ms.mean=100 tpot_ms.mean=30 itl_ms.n=2 e2e_ms.mean=190 duration_s=0.2",
		"aiperf":   "ttft_ms.mean=90 itl_ms.n=1 itl_ms.mean=23.333333 e2e_ms.mean=160 duration_s=0.16",
		"guidellm": "ttft_ms.mean=100 tpot_ms.mean=40 itl_ms.mean=20 e2e_ms.mean=200",
	} {
		wantValues(t, summaryJSON(t, tape, "--definitions", tool), want)
		wantValues(t, gjson.Get(all, "by_definitions."+tool).Raw, want)
	}
	wantValues(t, clitest.OK(t, "requests", tape, "--definitions", "vllm", "--format", "jsonl"), `ttft_ms=10 tpot_basis="vllm"`)
	// Weighted by steps, 3 at 20 ms and 2 at 10 ms; and the lower of two samples is their median.
	wantValues(t, summaryJSON(t, scriptedTape(t, awkward(), threeTokens("y", 0, 50)), "--definitions", "guidellm"), "itl_ms.mean=16 itl_ms.p50=20 ttft_ms.p50=50")
}

func TestDefinitionsOfSuccess(t *testing.T) {
	cut := scripted{id: "cut", request: `{"max_tokens":11}`, chunks: []scriptedChunk{textAt(10, "a"), textAt(20, "b")}}
	pinged := threeTokens("pinged", 0, 50)
	pinged.chunks = append([]scriptedChunk{{1, ": ping\n\n"}}, pinged.chunks...)
	toolOnly := threeTokens("tool", 0, 50)
	toolOnly.chunks = append([]scriptedChunk{eventAt(50, `{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]}}]}`)}, toolOnly.chunks[3:]...)
	all := summaryJSON(t, scriptedTape(t, cut, pinged, toolOnly), "--definitions", "all")
	wantValues(t, all, "requests.ok=2")
	wantValues(t, gjson.Get(all, "by_definitions").Raw, `vllm.requests.ok=3 sglang.requests.ok=2 sglang.output_tokens=14 sglang.ttft_ms.min=0 sglang.ttft_ms.max=10
		aiperf.requests.ok=3 aiperf.ttft_ms.n=3 guidellm.requests.ok=3 guidellm.output_tokens=17`)
}

func TestVLLMLayout(t *testing.T) {
	clitest.Contains(t, clitest.OK(t, "analyze", scriptedTape(t, awkward()), "--format", "vllm", "--definitions", "vllm", "--percentiles", "99.9"),
		"============ Serving Benchmark Result ============\nSuccessful requests:                     1         \n",
		"Input token throughput (tok/s):          50.00     \n", "Total token throughput (tok/s):          70.00     \n",
		"-----Time per Output Token (excl. 1st token)------\nMean TPOT (ms):                          56.67     \n", "P99.9 ITL (ms): ")
}

func TestVLLMPeakCountsEventsInSecondsFromTheFirstStart(t *testing.T) {
	const row = "Peak output token throughput (tok/s):    "
	tape := scriptedTape(t, threeTokens("late", 1500, 100), threeTokens("astride", 500, 785), threeTokens("first", 300, 100))
	clitest.Contains(t, clitest.OK(t, "analyze", tape, "--format", "vllm", "--definitions", "tokentape"), row+"5.00")
	clitest.Contains(t, clitest.OK(t, "analyze", imported("guidellm.json"), "--format", "vllm", "--definitions", "tokentape"), row+"n/a")
}

func TestTextFromATapeStaysTextInMarkdown(t *testing.T) {
	x := awkward()
	x.labels = map[string]string{"tenant": "<b>|@team [x](http://e)\n\x1b"}
	clitest.Contains(t, clitest.OK(t, "analyze", scriptedTape(t, x), "--format", "markdown", "--group-by", "labels.tenant"),
		"| TTFT | 1 | 100.0 |", `| &lt;b&gt;\|@&#8203;team \[x\](http:&#8203;//e)\\n\\x1b | 1 |`)
}

func TestTheGoAPIGivesWhatAnalyzePrints(t *testing.T) {
	for _, name := range []string{"metrics/run.jsonl", "servers/llamacpp-chat-stream-queued.jsonl", "frozen/v1.parquet"} {
		analyzer, _ := analyze.New(analyze.Options{})
		tally := analyze.Tally{Percentiles: []float64{99.9}, GoodputLimits: map[string]float64{"ttft": 200}}
		for x, err := range tape.Read(clitest.Fixture(name)) {
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range analyzer.Requests(x) {
				tally.Add(&r)
			}
			for _, loss := range x.Losses {
				tally.AddLoss(loss)
			}
		}
		fromAPI, _ := json.MarshalIndent(tally.Figures(), "", "  ")
		printed := summaryJSON(t, clitest.Fixture(name), "--percentiles", "99.9", "--goodput", "ttft:200")
		if diff := cmp.Diff(printed, string(fromAPI)+"\n"); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
