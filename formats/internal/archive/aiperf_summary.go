package archive

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// AIPerfSummary is AIPerf's profile_export_aiperf.json, and genai-perf's
// profile_export_genai_perf.json, from which it took its layout.
var AIPerfSummary = source.Format{
	Recognises: func(f *source.File) bool {
		return f.Has("aiperf_version") || f.Has("input_config") && (f.Has("error_summary") || f.Has("request_latency.unit"))
	},
	Read: func(f *source.File, sink *source.Sink) error {
		f.Records(sink, func(record gjson.Result) error { return readAIPerfSummary(record, sink) })
		return nil
	},
}

func readAIPerfSummary(record gjson.Result, sink *source.Sink) error {
	metrics := record
	if early := record.Get("records"); early.IsObject() { // before October 2025
		metrics = early
	}
	run := measured.Run{
		ID:          runID(record.Raw),
		Tool:        aiperf,
		Model:       firstOf(record, "input_config.endpoint.model_names.0", "input_config.model_names.0", "input_config.model.0").Str,
		Tokenizer:   record.Get("input_config.tokenizer.name").Str,
		RequestRate: positive(firstOf(record, "input_config.loadgen.request_rate", "input_config.perf_analyzer.stimulus.request_rate"), 1),
		DurationS:   positive(metrics.Get("benchmark_duration.avg"), millisecondsIn[metrics.Get("benchmark_duration.unit").Str]/1e3),
	}
	state(&run, "input_tokens", scaled(metrics.Get("total_isl.avg"), 1))
	state(&run, "output_tokens", scaled(firstOf(metrics, "total_osl.avg", "total_output_tokens.avg"), 1))
	state(&run, "request_throughput", scaled(metrics.Get("request_throughput.avg"), 1))
	state(&run, "output_throughput", scaled(metrics.Get("output_token_throughput.avg"), 1))
	for ours, theirs := range map[string][]string{
		"ttft_ms": {"time_to_first_token", "ttft"},
		"tpot_ms": {"inter_token_latency"}, // one value a request
		"itl_ms":  {"inter_chunk_latency"},
		"e2e_ms":  {"request_latency"},
	} {
		metric := firstOf(metrics, theirs...)
		stateLatency(&run, ours, millisecondsIn[metric.Get("unit").Str], func(statistic string) gjson.Result {
			if statistic == "mean" {
				return metric.Get("avg")
			}
			return metric.Get(statistic)
		})
	}

	successes := metrics.Get("request_count.avg")
	errorSummary := record.Get("error_summary")
	switch {
	case run.Summary == nil && !errorSummary.IsArray():
		return errors.New("it is not a summary of AIPerf")
	case !errorSummary.Exists() && !record.Get("aiperf_version").Exists():
		run.Tool = "genai-perf" // which does not count failures
		state(&run, "ok", scaled(successes, 1))
		addSummaryOnly(sink, run, "its profile_export.json has every response")
		return nil
	}
	var failures float64
	for _, kind := range errorSummary.Array() {
		failures += countOrZero(kind.Get("count"))
	}
	stateCounts(&run, countOrZero(successes), max(failures, countOrZero(metrics.Get("error_request_count.avg"))))
	addSummaryOnly(sink, run, "its profile_export.jsonl has each request, and with --export-level raw, profile_export_raw.jsonl has every event")
	return nil
}
