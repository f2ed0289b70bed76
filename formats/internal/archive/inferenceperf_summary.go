package archive

import (
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// InferencePerfSummary is inference-perf's summary_lifecycle_metrics.json, or that of one stage.
var InferencePerfSummary = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("load_summary", "successes") },
	Read: func(f *source.File, sink *source.Sink) error {
		f.Records(sink, func(record gjson.Result) error { return readInferencePerfSummary(record, sink) })
		return nil
	},
}

func readInferencePerfSummary(record gjson.Result, sink *source.Sink) error {
	successes := record.Get("successes")
	ok := scaled(successes.Get("count"), 1)
	failed := scaled(record.Get("failures.count"), 1)
	if ok == nil || failed == nil {
		return errors.New(`it needs a "count" under "successes" and under "failures"`)
	}
	run := measured.Run{
		ID:        runID(record.Raw),
		Tool:      inferencePerf,
		DurationS: positive(record.Get("benchmark_time_seconds"), 1),
	}
	if limit := positive(record.Get("load_summary.concurrency"), 1); limit != nil {
		run.Stage = fmt.Sprint("concurrency-", *limit)
	} else if rate := positive(record.Get("load_summary.requested_rate"), 1); rate != nil {
		run.Stage = fmt.Sprint("rate-", *rate)
		run.RequestRate = rate
	}
	stateCounts(&run, *ok, *failed)
	state(&run, "input_tokens", scaled(successes.Get("prompt_tokens.total"), 1))
	state(&run, "output_tokens", scaled(successes.Get("output_tokens.total"), 1))
	state(&run, "request_throughput", scaled(successes.Get("throughput.requests_per_sec"), 1))
	state(&run, "output_throughput", scaled(successes.Get("throughput.output_tokens_per_sec"), 1))
	for ours, theirs := range map[string]string{
		"ttft_ms": "time_to_first_token",
		"tpot_ms": "time_per_output_token",
		"itl_ms":  "inter_token_latency",
		"e2e_ms":  "request_latency",
	} {
		metric := successes.Get("latency." + theirs)
		stateLatency(&run, ours, 1e3, func(statistic string) gjson.Result {
			return firstOf(metric, statistic, medianForP50(statistic))
		})
	}
	addSummaryOnly(sink, run, "with report.request_lifecycle.per_request set, its per_request_lifecycle_metrics.json has each request")
	return nil
}
