package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func benchmarkSummary(t *testing.T, args ...string) analyze.Summary {
	t.Helper()
	return clitest.Decode[analyze.Summary](t, clitest.OK(t, append([]string{"analyze", "--format", "json"}, args...)...))[0]
}

func TestBenchmarkFiguresAreRecomputed(t *testing.T) {
	fields := []string{"result", "ttft_ms", "tpot_ms", "tpot_basis", "e2e_ms", "token_source"}
	wantLines(t, requestFields(t, imported("llmperf.json"), fields...), `"ok" 100 20 "e2e" 300 "tokenizer"`, `"failed" null null null null null`)
	wantLines(t, requestFields(t, imported("sglang.jsonl"), fields...)[:1], `"ok" 100 1 "output" null "benchmark"`)
	wantLines(t, requestFields(t, imported("guidellm.json"), fields...)[:1], `"ok" 125 62.5 "output" 500 "benchmark"`)

	clitest.Contains(t, clitest.OK(t, "analyze", imported("llmperf.json")), "1 ok, 1 failed", "TPOT is from E2E", "llama-tokenizer", "20.0  30.0", "first token")
	clitest.Contains(t, clitest.OK(t, "show", imported("vllm.json"), "e1"), "TTFT 100.0 ms", "Hello, café.", "tokenizer gpt2")
}

func TestBenchmarkCaveatsAreInMarkdown(t *testing.T) {
	clitest.Contains(t, clitest.OK(t, "analyze", imported("llmperf.json"), "--format", "markdown", "--definitions", "vllm", "--where", "dialect=measured"),
		"TPOT is from E2E", `| tpot\_ms.p50 | 20.0 | 30.0 |`, "works from the times that it saved")
}

func TestBenchmarkAgainstATapeIsWarnedOf(t *testing.T) {
	clitest.Contains(t, clitest.OK(t, "compare", imported("vllm.json"), clitest.Fixture("metrics/run.jsonl")), "vllm in A, tokentape in B")
}

func TestAListIsNoCondition(t *testing.T) {
	wantRefusal(t, "has a comma", "requests", imported("sglang.jsonl"), "--where", "labels.stage!=rate-2,rate-inf")
	wantValues(t, summaryJSON(t, imported("sglang.jsonl"), "--where", `labels.stage!="a,b"`), "requests.total=2")
}

func TestBenchmarkSummaryNeedsTheWholeRun(t *testing.T) {
	converted := filepath.Join(t.TempDir(), "run.parquet")
	clitest.OK(t, "convert", imported("vllm.json"), "-o", converted)
	whole := benchmarkSummary(t, converted)
	first := whole.Benchmarks[0].Differences[0]
	wantLines(t, []string{fmt.Sprintln(*whole.Duration, *whole.OutputThroughput, first.Figure, *first.Recomputed, first.Stated)}, "2 4.5 ttft_ms.p50 150 100\n")

	for _, s := range []analyze.Summary{benchmarkSummary(t, converted, "--where", "ttft_ms>150"), benchmarkSummary(t, converted, imported("curl.sse"))} {
		if s.Duration != nil || s.OutputThroughput != nil {
			t.Errorf("a throughput from the run's duration, for other requests than the run's: %v", *s.Duration)
		}
	}
	if stage := benchmarkSummary(t, imported("sglang.jsonl"), "--where", "labels.stage=rate-2"); stage.Duration == nil || *stage.Duration != 1 {
		t.Errorf("one stage of a sweep: %+v", stage)
	}
}

func TestBenchmarkWithTheWrongTokenizer(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(imported(name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	vllm, sglang, aiperf := read("vllm.json"), read("sglang.jsonl"), strings.Repeat(read("aiperf.jsonl"), 3)
	for text, wrong := range map[string]bool{
		vllm: true, sglang: true, aiperf: true,
		strings.Replace(vllm, "gpt2", "/cache/models--Qwen--Qwen3-8B/snapshots/1f", 1): false,
		strings.ReplaceAll(sglang, `retokenized": 60`, `retokenized": 97`):             false,
		strings.ReplaceAll(aiperf, `"value": 40,`, `"value": 20,`):                     false,
	} {
		if got := benchmarkSummary(t, clitest.WriteFile(t, "run.json", text)).Findings["tokenizer-mismatch"]; got > 0 != wrong {
			t.Errorf("%d findings for %.200s", got, text)
		}
	}
}

func TestRealBenchmarkArchives(t *testing.T) {
	dir := filepath.Join(clitest.Root(), "..", "shared", "cases", "archives")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("other people's files are not in the project")
	}
	for name, want := range map[string]analyze.Counts{
		"llmperf_bedrock_70b.json": {Total: 150, OK: 101, Failed: 49}, "llmperf_lepton_13b.json": {Total: 150, OK: 20, Failed: 130},
		"aiperf_profile_export.head.jsonl": {Total: 50, OK: 39, Cancelled: 11}, "mooncake_conversation_trace.head.jsonl": {Total: 1000, OK: 1000},
		"guidellm_2025_benchmarks_stripped.json": {Total: 1, OK: 1}, "guidellm_report_v2.json": {},
	} {
		if got := benchmarkSummary(t, filepath.Join(dir, name)).Requests; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	clitest.Contains(t, clitest.OK(t, "analyze", filepath.Join(dir, "llmperf_groq_70b.json")), "tpot_ms.p50  3.74  5.32")
}
