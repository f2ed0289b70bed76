package archive

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// VLLM is the result of vllm bench serve or benchmark_serving.py: one object
// per run, with an array per figure.
var VLLM = source.Format{
	Recognises: func(f *source.File) bool { return isServingResult(f) && !SGLang.Recognises(f) },
	Read:       func(f *source.File, sink *source.Sink) error { return readServingRuns(f, sink, describeVLLM) },
}

func isServingResult(f *source.File) bool {
	return f.Has("ttfts", "output_lens") || f.Has("completed", "total_output_tokens", "duration")
}

// A servingRun is a run of vLLM's benchmark, or of SGLang's, which grew out of it.
type servingRun struct {
	measured.Run
	fields map[string]gjson.Result
	// endsAtLastChunk means that the tool's own E2E does.
	endsAtLastChunk bool
	// itlsHoldTTFT is a fault of some versions from 2024.
	itlsHoldTTFT bool
	detailsFlag  string
}

func describeVLLM(r *servingRun) {
	r.Tool, r.detailsFlag, r.endsAtLastChunk = "vllm", "--save-detailed", true
	r.Model, r.Tokenizer = r.fields["model_id"].Str, r.fields["tokenizer_id"].Str
	r.Lacks = "no bytes, so no TTFB or stream checks, and vLLM's TTFT and ITL count chunks without text"
	if !r.fields["latencies"].IsArray() {
		r.Lacks += "; no end times, so E2E ends at the last chunk"
		r.Reasons["e2e_ms"] = "vLLM's E2E may run on to the usage chunk, whose time it did not save"
	}
	r.Reasons["tpot_ms"] = "vLLM divides the time up to its E2E, which may include the usage chunk"
	if r.itlsHoldTTFT = firstGapIsTTFT(r.fields["ttfts"].Array(), r.fields["itls"].Array()); r.itlsHoldTTFT {
		r.Reasons["itl_ms"] = "this version of vLLM counted each TTFT as a gap too"
	}
}

// firstGapIsTTFT reports whether every request's first gap repeats its TTFT,
// where that cannot be an even pace.
func firstGapIsTTFT(ttfts, itls []gjson.Result) bool {
	const clockReads = 0.5e-3 // seconds between the tool's two readings
	uneven := false
	for i, gaps := range itls[:min(len(itls), len(ttfts))] {
		first, second := gaps.Get("0"), gaps.Get("1")
		if first.Exists() && math.Abs(first.Float()-ttfts[i].Float()) > clockReads {
			return false
		}
		uneven = uneven || second.Exists() && math.Abs(first.Float()-second.Float()) > 2*clockReads
	}
	return uneven
}

func readServingRuns(f *source.File, sink *source.Sink, describe func(*servingRun)) error {
	// A lone run needs no label, and a second is only known once the first is read.
	runs := 0
	_ = f.Walk(func(string, []int, gjson.Result) bool { runs++; return runs < 2 }, "duration", "#.duration")
	stages := map[string]int{}
	f.Records(sink, func(record gjson.Result) error {
		r := servingRun{Run: measured.Run{ID: runID(record.Raw), Reasons: map[string]string{}}, fields: record.Map()}
		describe(&r)
		r.readSummary()
		if runs > 1 {
			r.Stage = r.stage(stages)
		}
		if !r.fields["ttfts"].IsArray() {
			if r.Summary == nil {
				return fmt.Errorf("it is not a run of %s", r.Tool)
			}
			noteSummaryOnly(sink, r.Run, "run it with "+r.detailsFlag)
			return nil
		}
		rows, err := r.rows()
		for _, row := range rows {
			if !sink.Add(newExchange(row, time.Time{})) {
				break
			}
		}
		return err
	})
	return nil
}

// stage names a run after its load, and numbers it if another had the same.
func (r *servingRun) stage(seen map[string]int) string {
	var words []string
	if tag := r.fields["tag"].Str + r.fields["label"].Str; tag != "" {
		words = append(words, tag)
	}
	if rate := positive(r.fields["request_rate"], 1); rate != nil {
		words = append(words, fmt.Sprint("rate-", *rate))
	}
	if limit := positive(r.fields["max_concurrency"], 1); limit != nil {
		words = append(words, fmt.Sprint("concurrency-", *limit))
	}
	if words == nil {
		words = []string{"rate-inf"}
	}
	return numbered(strings.Join(words, "-"), seen)
}

func numbered(stage string, seen map[string]int) string {
	if seen[stage]++; seen[stage] > 1 {
		return fmt.Sprintf("%s.%d", stage, seen[stage])
	}
	return stage
}

func (r *servingRun) readSummary() {
	r.DurationS = positive(r.fields["duration"], 1)
	for theirs, ours := range map[string]string{
		"completed": "ok", "total_input_tokens": "input_tokens", "total_output_tokens": "output_tokens",
		"request_throughput": "request_throughput", "output_throughput": "output_throughput",
	} {
		state(&r.Run, ours, scaled(r.fields[theirs], 1))
	}
	for theirs, ours := range map[string]string{"ttft": "ttft", "tpot": "tpot", "itl": "itl", "e2el": "e2e", "e2e_latency": "e2e"} {
		for statistic, name := range map[string]string{"mean": "mean", "median": "p50", "p99": "p99"} {
			state(&r.Run, ours+"_ms."+name, scaled(r.fields[statistic+"_"+theirs+"_ms"], 1))
		}
	}
}

func (r *servingRun) rows() ([]*measured.Row, error) {
	r.Requests = len(r.fields["ttfts"].Array())
	columns := map[string][]gjson.Result{}
	for _, name := range []string{"ttfts", "itls", "input_lens", "output_lens", "generated_texts", "errors", "start_times", "latencies"} {
		values := r.fields[name].Array()
		if len(values) == 0 {
			values = make([]gjson.Result, r.Requests)
		} else if len(values) != r.Requests {
			return nil, fmt.Errorf("%q has %d values and \"ttfts\" has %d, so they cannot be matched", name, len(values), r.Requests)
		}
		columns[name] = values
	}
	origin := gjson.Result{Type: gjson.Number, Num: math.MaxFloat32}
	for _, start := range columns["start_times"] {
		if start.Float() > 0 && start.Float() < origin.Float() {
			origin = start
		}
	}

	rows := make([]*measured.Row, r.Requests)
	for i := range rows {
		row, err := r.row(func(column string) gjson.Result { return columns[column][i] })
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", i+1, err)
		}
		row.ArrivalMS = between(origin, columns["start_times"][i])
		rows[i] = row
	}
	if slices.ContainsFunc(rows, func(row *measured.Row) bool {
		return row.Error == noOutput || row.Result == measured.OK && row.TTFTMS == nil
	}) {
		for _, metric := range []string{"ok", "request_throughput", "input_tokens", "ttft_ms", "e2e_ms"} {
			r.Reasons[metric] = "the file may count replies without output as completed, with a TTFT of 0"
		}
	}
	for _, row := range rows {
		row.Run = r.Run
	}
	return rows, nil
}

const noOutput = "no output"

func (r *servingRun) row(get func(column string) gjson.Result) (*measured.Row, error) {
	row := &measured.Row{
		Result: measured.OK, Error: get("errors").Str, Text: get("generated_texts").Str, TokenSource: measured.FromBenchmark,
		InputTokens: count(get("input_lens")), OutputTokens: count(get("output_lens")),
		TTFTMS: positive(get("ttfts"), 1e3), E2EMS: positive(get("latencies"), 1e3),
	}
	// There is no success flag, and the error of a failure may be empty.
	if row.Error == "" && row.OutputTokens != nil && *row.OutputTokens == 0 {
		row.Error = noOutput
	}
	if row.Error != "" {
		row.Result, row.OutputTokens = measured.Failed, nil
	}
	if !get("itls").IsArray() {
		return row, nil
	}
	gaps := get("itls").Array()
	if r.itlsHoldTTFT && len(gaps) > 0 {
		gaps = gaps[1:]
	}
	err := setGaps(row, gaps, 1e3)
	if row.E2EMS == nil && r.endsAtLastChunk && row.Result == measured.OK {
		row.E2EMS = row.LastOutputMS
	}
	return row, err
}
