package input_test

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// rowsOf returns the rows of an archive without their runs, and the stage of each.
func rowsOf(t *testing.T, text string, n int) (rows []measured.Row, stages []string) {
	t.Helper()
	for _, x := range readSound(t, text, n).exchanges {
		row, err := measured.Parse(x.Measured)
		if err != nil || x.Chunks != nil || x.Request.Fidelity != tape.TimingOnly {
			t.Fatalf("%+v: %v", x, err)
		}
		row.Run = measured.Run{}
		rows, stages = append(rows, *row), append(stages, x.Request.Labels["stage"])
	}
	return rows, stages
}

func TestVLLM(t *testing.T) {
	rows, _ := rowsOf(t, sample(t, "vllm.json"), 4)
	equal(t, rows[0], measured.Row{
		Result: "ok", ArrivalMS: new(0.0), TTFTMS: new(100.0), LastOutputMS: new(140.0), E2EMS: new(140.0), ITLMS: []float64{10, 30},
		InputTokens: new(int64(10)), OutputTokens: new(int64(3)), TokenSource: "benchmark", Text: "Hello, café.",
	})
	if rows[2].TTFTMS != nil || rows[2].E2EMS != nil {
		t.Errorf("an empty reply has times: %+v", rows[2])
	}
	equal(t, []any{rows[3].Result, rows[3].Error, *rows[3].ArrivalMS}, []any{"failed", "Too Many Requests", 750.0})

	old, _ := rowsOf(t, `{"ttfts":[0.1],"output_lens":[3],"itls":[[0.09999,0.01,0.02]]}`, 1)
	equal(t, old[0].ITLMS, []float64{10, 20})
	even, _ := rowsOf(t, `{"ttfts":[0.1],"output_lens":[3],"itls":[[0.1,0.1]]}`, 1)
	equal(t, even[0].ITLMS, []float64{100, 100})

	contains(t, readText(t, `{"ttfts":[0.1,0.2],"output_lens":[3]}`).err.Error(), "cannot be matched")
	contains(t, readSound(t, `{"duration":1,"completed":5,"total_output_tokens":9,"median_ttft_ms":12}`, 1).notices, "only a summary", "--save-detailed")
}

func TestSGLangRunsBecomeStages(t *testing.T) {
	rows, stages := rowsOf(t, strings.Repeat(sample(t, "sglang.jsonl"), 2), 4)
	equal(t, stages, []string{"rate-2", "rate-inf", "rate-2.2", "rate-inf.2"})
	equal(t, []any{rows[1].Text, rows[1].E2EMS, *rows[1].LastOutputMS}, []any{"NaN is not Infinity", (*float64)(nil), 199.0})
}

func TestAIPerfRecords(t *testing.T) {
	rows, _ := rowsOf(t, sample(t, "aiperf.jsonl"), 3)
	equal(t, rows[0], measured.Row{
		Result: "ok", TTFTMS: new(100.0), LastOutputMS: new(140.0), E2EMS: new(180.0), ITLMS: []float64{15, 25}, StatedTPOTMS: new(40.0 / 39),
		InputTokens: new(int64(5)), OutputTokens: new(int64(21)), TokenizerTokens: new(int64(40)), TokenSource: "usage",
	})
	equal(t, []string{rows[1].Result, rows[2].Result}, []string{"cancelled", "failed"})
}

func TestGuideLLM(t *testing.T) {
	rows, stages := rowsOf(t, sample(t, "guidellm.json"), 3)
	equal(t, stages, []string{"synchronous", "constant-2.5", "constant-2.5"})
	equal(t, []float64{*rows[1].TTFTMS, *rows[1].LastOutputMS, *rows[1].E2EMS}, []float64{125, 375, 500})
	equal(t, []string{rows[2].Result, rows[2].Error}, []string{"failed", "boom"})
}

func TestLLMPerfFailuresHaveNoFigures(t *testing.T) {
	rows, _ := rowsOf(t, sample(t, "llmperf.json"), 2)
	equal(t, rows[1], measured.Row{Result: "failed", Error: "error code 429", InputTokens: new(int64(20)), TokenSource: "tokenizer"})
}

func TestArchivesWithEventsBecomeExchanges(t *testing.T) {
	genAIPerf := sample(t, "genai-perf.json")
	for text, n := range map[string]int{sample(t, "aiperf-raw.jsonl"): 1, genAIPerf: 2, strings.ReplaceAll(genAIPerf, `\n\n`, ""): 2} {
		x := readSound(t, text, n).exchanges[n-1]
		equal(t, string(x.Body()), sample(t, "curl.sse"))
		equal(t, offsets(x), []float64{100, 120, 140, 160, 180})
		equal(t, []any{x.Start.Nanosecond(), x.End.Offset}, []any{1, ms(180)})
	}
	contains(t, readSound(t, strings.Replace(sample(t, "aiperf-raw.jsonl"), `"data"`, `"Data"`, 1), 1).notices, "no field of SSE")
	equal(t, readSound(t, genAIPerf, 2).exchanges[1].Request.Labels, map[string]string{"stage": "concurrency-4"})

	triton := `{"experiments":[{"requests":[{"timestamp":5,"response_timestamps":[7],"response_outputs":[{"text_output":"a"}]}]}],"service_kind":"triton"}`
	equal(t, bodies(readSound(t, triton, 1)), []string{"data: {\"text_output\":\"a\"}\n\n"})
	rows, _ := rowsOf(t, strings.Replace(triton, `"text_output":"a"`, `"output_ids":3`, 1), 1)
	equal(t, *rows[0].E2EMS, 2e-6)
}
