package archive

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// GuideLLM is guidellm's benchmarks.json, in the layouts from mid-2025 on.
var GuideLLM = source.Format{
	Recognises: func(f *source.File) bool {
		return f.Has("benchmarks.#.metrics") && (f.Has("benchmarks.#.requests") || f.Has("benchmarks.#.type_")) || f.Has("metadata.guidellm_version")
	},
	Read: readGuideLLM,
}

var guideLLMResults = map[string]string{
	"benchmarks.#.requests.successful.#": measured.OK,
	"benchmarks.#.requests.errored.#":    measured.Failed,
	"benchmarks.#.requests.incomplete.#": measured.Cancelled,
}

func readGuideLLM(f *source.File, sink *source.Sink) error {
	runs := guideLLMRuns(f)
	kept := make([]int, len(runs))
	err := f.Walk(func(path string, at []int, request gjson.Result) bool {
		run := measured.Run{ID: runID(f.Head), Tool: "guidellm"}
		if at[0] < len(runs) {
			run = runs[at[0]]
			kept[at[0]]++
		}
		return sink.Add(guideLLMExchange(request, guideLLMResults[path], run))
	}, slices.Collect(maps.Keys(guideLLMResults))...)
	for i, run := range runs {
		if kept[i] == 0 && err == nil {
			addSummaryOnly(sink, run, "its benchmarks.json has each request, unless they are sampled out or stripped")
		}
	}
	return err
}

// guideLLMRuns reads all but the requests, which it may precede or follow. The
// pass over those meets any damage again.
func guideLLMRuns(f *source.File) []measured.Run {
	const prefix = "benchmarks.#."
	var tokenizer string
	var stages []map[string]gjson.Result
	_ = f.Walk(func(path string, at []int, value gjson.Result) bool {
		name, inStage := strings.CutPrefix(path, prefix)
		if !inStage {
			tokenizer = value.Str
			return true
		}
		for len(stages) <= at[0] {
			stages = append(stages, map[string]gjson.Result{})
		}
		stages[at[0]][name] = value
		return true
	}, "config.spec.tokenizer.model", "args.processor", prefix+"config", prefix+"args", prefix+"worker", prefix+"request_loader",
		prefix+"metrics", prefix+"request_totals", prefix+"duration")

	runs := make([]measured.Run, len(stages))
	names := stageNames{}
	for i, stage := range stages {
		runs[i] = guideLLMRun(stage)
		runs[i].Stage = names.unique(runs[i].Stage)
		runs[i].Tokenizer = cmp.Or(runs[i].Tokenizer, tokenizer)
	}
	return runs
}

func guideLLMRun(stage map[string]gjson.Result) measured.Run {
	const ranks = "guidellm takes percentiles without interpolating, over its measurement window"
	metrics := stage["metrics"]
	config := stage["config"]
	if !config.Exists() {
		config = stage["args"]
	}
	totals := stage["request_totals"]
	if !totals.Exists() {
		totals = metrics.Get("request_totals")
	}
	run := measured.Run{
		ID:          runID(config.Raw, metrics.Raw),
		Tool:        "guidellm",
		Stage:       guideLLMStage(config.Get("strategy")),
		RequestRate: positive(config.Get("strategy.rate"), 1),
		Model:       cmp.Or(config.Get("backend.model").Str, stage["worker"].Get("backend_model").Str),
		Tokenizer:   cmp.Or(config.Get("requests.attributes.processor").Str, stage["request_loader"].Get("processor").Str),
		Requests:    int(totals.Get("total").Int()),
		DurationS:   positive(stage["duration"], 1),
		Lacks:       "no bytes and only the first and last token's times, so no TTFB or ITL, and few stream checks",
		Reasons: map[string]string{
			"ttft_ms": ranks, "e2e_ms": ranks,
			"request_throughput": "guidellm divides by its own measurement window",
			"output_throughput":  "guidellm divides by the time from the run's first token to its last",
			"tpot_ms":            "its time_per_output_token_ms divides by all N tokens, in newer versions from the request's start, and is weighted by tokens",
		},
	}
	state(&run, "request_throughput", positive(metrics.Get("requests_per_second.successful.mean"), 1))
	state(&run, "output_throughput", positive(metrics.Get("output_tokens_per_second.successful.mean"), 1))
	state(&run, "ok", scaled(totals.Get("successful"), 1))
	state(&run, "failed", scaled(totals.Get("errored"), 1))
	state(&run, "cancelled", scaled(totals.Get("incomplete"), 1))
	for _, m := range []struct {
		theirs, ours string
		factor       float64
	}{{"time_to_first_token_ms", "ttft_ms", 1}, {"time_per_output_token_ms", "tpot_ms", 1}, {"request_latency", "e2e_ms", 1e3}} {
		metric := metrics.Get(m.theirs + ".successful")
		stateLatency(&run, m.ours, m.factor, func(statistic string) gjson.Result {
			return firstOf(metric, medianForP50(statistic), "percentiles."+statistic)
		})
	}
	return run
}

func guideLLMStage(strategy gjson.Result) string {
	name := cmp.Or(strategy.Get("type_").Str, "stage")
	if load := positive(firstOf(strategy, "rate", "streams"), 1); load != nil {
		return fmt.Sprint(name, "-", math.Round(*load*100)/100)
	}
	return name
}

func guideLLMExchange(request gjson.Result, result string, run measured.Run) *tape.Exchange {
	fields := request.Map()
	at := func(newer, older string) gjson.Result {
		if t := fields["info"].Get("timings." + newer); t.Exists() {
			return t
		}
		return fields[older]
	}
	start := at("request_start", "start_time")
	row := &measured.Row{
		Run:          run,
		Result:       result,
		Error:        cmp.Or(fields["info"].Get("error").Str, fields["error"].Str),
		ResponseID:   fields["response_id"].Str,
		Text:         fields["output"].Str,
		Reasoning:    fields["reasoning_output"].Str,
		Events:       int(countOrZero(at("token_iterations", ""))),
		InputTokens:  count(fields["prompt_tokens"]),
		OutputTokens: count(fields["output_tokens"]),
		TokenSource:  measured.FromBenchmark,
		TTFTMS:       between(start, at("first_token_iteration", "first_token_time")),
		TTFOMS:       between(start, at("first_output_token_iteration", "")),
		LastOutputMS: between(start, at("last_token_iteration", "last_token_time")),
		E2EMS:        between(start, at("request_end", "end_time")),
	}
	x := newExchange(row, epochSeconds(start))
	if body := gjson.Get(fields["request_args"].Str, "body"); body.IsObject() {
		x.Request.Data = []byte(body.Raw)
	}
	if id := fields["request_id"].Str; id != "" {
		x.Request.Headers = tape.Headers{{Name: "x-request-id", Value: id}}
	}
	return x
}
