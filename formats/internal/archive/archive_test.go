package archive

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

const (
	vllmSummary   = `{"model_id":"m","num_prompts":10,"completed":8,"duration":2,"total_output_tokens":160,"request_rate":6,"median_ttft_ms":300}`
	aiperfSummary = `{"aiperf_version":"0.6.0","request_count":{"avg":8},"error_summary":[{"count":2}],"time_to_first_token":{"unit":"ms","p50":300}}`
	stageSummary  = `{"load_summary":{"requested_rate":2},"successes":{"count":8,"latency":{"time_to_first_token":{"median":0.3}}},"failures":{"count":2}}`
	perRequest    = `[{"start_time":10,"end_time":11,"request":"{}","response":"data: A\n\ndata: B\n\ndata: [DONE]\n\n","error":null,
		"info":{"response_metrics":{"response_chunks":["A","B"],"chunk_times":[10.25,10.5]}}}]`
)

func aiperfRecord(id string) string {
	return `{"metadata":{"x_request_id":"` + id + `","request_start_ns":1},"metrics":{}}`
}

func aiperfRawRecord(id, rest string) string {
	return `{"metadata":{"x_request_id":"` + id + `","request_start_ns":1},"start_perf_ns":1,"responses":[]` + rest + `}`
}

func open(t *testing.T, text string) *source.File {
	t.Helper()
	f, err := source.Open(strings.NewReader(text), int64(len(text)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// readOne fails the test unless the format takes the text for one undamaged exchange.
func readOne(t *testing.T, format source.Format, text string) *tape.Exchange {
	t.Helper()
	f := open(t, text)
	if !format.Recognises(f) {
		t.Fatalf("not recognised: %s", text)
	}
	var exchanges []*tape.Exchange
	for x, err := range format.Exchanges(f) {
		_, isNote := err.(source.Note) //nolint:errorlint // a note is never wrapped
		switch {
		case err == nil:
			exchanges = append(exchanges, x)
		case !isNote:
			t.Fatal(err)
		}
	}
	if len(exchanges) != 1 {
		t.Fatalf("got %d exchanges from %s", len(exchanges), text)
	}
	return exchanges[0]
}

func rowOf(t *testing.T, x *tape.Exchange) *measured.Row {
	t.Helper()
	row, err := measured.Parse(x.Measured)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func TestSummariesKeepTheirFailuresAndSayWhichFileHasMore(t *testing.T) {
	for _, test := range []struct {
		format     source.Format
		text, more string
	}{
		{VLLM, vllmSummary, "--save-detailed"},
		{AIPerfSummary, aiperfSummary, "profile_export.jsonl"},
		{InferencePerfSummary, stageSummary, "per_request_lifecycle_metrics.json"},
	} {
		row := rowOf(t, readOne(t, test.format, test.text))
		run := row.Run
		hasFigures := run.Requests == 10 && run.Summary["ok"] == 8 && run.Summary["failed"] == 2 && run.Summary["ttft_ms.p50"] == 300
		if row.Result != measured.SummaryOnly || !hasFigures || !strings.Contains(run.More, test.more) {
			t.Errorf("got %+v from %s", row, test.text)
		}
	}
}

func TestGenAIBenchTimesAreInItsUnit(t *testing.T) {
	for unit, want := range map[string]float64{"s": 2000, "ms": 2} {
		text := `{"aggregated_metrics":{"stats":{},"num_concurrency":4},"individual_request_metrics":[{"ttft":2,"e2e_latency":3}],"_time_unit":"` + unit + `"}`
		row := rowOf(t, readOne(t, GenAIBench, text))
		if *row.TTFTMS != want || row.Run.Stage != "concurrency-4" {
			t.Errorf("in %s: got TTFT %v in stage %q", unit, *row.TTFTMS, row.Run.Stage)
		}
	}
}

func TestInferencePerfEventsGetTheirTimes(t *testing.T) {
	var got []float64
	for _, chunk := range readOne(t, InferencePerf, perRequest).Chunks {
		got = append(got, math.Round(chunk.Offset.Duration.Seconds()*1e3))
	}
	if want := []float64{250, 500, 1000}; !slices.Equal(got, want) {
		t.Errorf("got %v ms, want %v", got, want)
	}
}

func TestAIPerfHTTPErrorIsAWholeReply(t *testing.T) {
	x := readOne(t, AIPerfRaw, aiperfRawRecord("a", `,"status":429,"error":{"code":429,"type":"Too Many Requests","message":"slow down"}`))
	if x.Response.Status != 429 || x.End.Outcome != tape.Complete || string(x.Body()) != "slow down" {
		t.Errorf("got status %d, outcome %v and body %q", x.Response.Status, x.End.Outcome, x.Body())
	}
}

func TestAFolderGivesEachRunOnce(t *testing.T) {
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"AIPerf, and a tape beside it": {map[string]string{
			"a/profile_export_raw.jsonl": aiperfRawRecord("1", ""), "a/profile_export.jsonl": aiperfRecord("1"),
			"a/profile_export_aiperf.json": aiperfSummary, "a/inputs.json": "{}", "a/logs/aiperf.log": "", "a/run.parquet": "",
		}, "a/profile_export_raw.jsonl a/run.parquet"},
		"a raw export left by an earlier run": {map[string]string{
			"a/profile_export_raw.jsonl": aiperfRawRecord("1", ""), "a/profile_export.jsonl": aiperfRecord("2"),
		}, "a/profile_export.jsonl a/profile_export_raw.jsonl"},
		"two folders": {map[string]string{
			"a/profile_export.jsonl": aiperfRecord("1"), "b/profile_export_aiperf.json": aiperfSummary,
		}, "a/profile_export.jsonl b/profile_export_aiperf.json"},
		"inference-perf": {map[string]string{
			"per_request_lifecycle_metrics.json": perRequest, "summary_lifecycle_metrics.json": stageSummary, "config.yaml": "",
		}, "per_request_lifecycle_metrics.json"},
		"inference-perf without requests": {map[string]string{
			"stage_0_lifecycle_metrics.json": stageSummary, "stage_1_lifecycle_metrics.json": stageSummary, "summary_lifecycle_metrics.json": stageSummary,
		}, "stage_0_lifecycle_metrics.json stage_1_lifecycle_metrics.json"},
		"no tool's folder": {map[string]string{"inputs.json": "{}", "notes.csv": ""}, "inputs.json notes.csv"},
	} {
		peek := func(path string, look func(*source.File)) { look(open(t, test.files[path])) }
		kept, _ := EachRunOnce(slices.Sorted(maps.Keys(test.files)), peek)
		if got := strings.Join(kept, " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
