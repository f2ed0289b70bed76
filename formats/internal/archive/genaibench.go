package archive

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// GenAIBench is genai-bench's file for one scenario at one load: a summary, and each request's figures.
var GenAIBench = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("aggregated_metrics.stats") },
	Read:       readGenAIBench,
}

func readGenAIBench(f *source.File, sink *source.Sink) error {
	// The unit follows the requests, so it takes a pass of its own. Without the
	// end of the file there is no telling seconds from milliseconds.
	var summary gjson.Result
	unit := "s" // in versions that name none
	err := f.Walk(func(path string, _ []int, value gjson.Result) bool {
		if path == "_time_unit" {
			unit = value.String()
		} else {
			summary = value
		}
		return true
	}, "aggregated_metrics", "_time_unit")
	if err != nil {
		return err
	}
	toMS, known := millisecondsIn[unit]
	if !known {
		return fmt.Errorf(`its "_time_unit" is %.20q, and not "s" or "ms"`, unit)
	}

	run := genAIBenchRun(summary, toMS)
	err = f.Walk(func(_ string, _ []int, request gjson.Result) bool {
		x := genAIBenchExchange(request, run, toMS)
		if scenario := summary.Get("scenario").Str; scenario != "" {
			x.Request.Labels["scenario"] = scenario
		}
		return sink.Add(x)
	}, "individual_request_metrics.#")
	if err == nil && sink.Count() == 0 {
		addSummaryOnly(sink, run, `the file that it saves has each request under "individual_request_metrics"`)
	}
	return err
}

func genAIBenchRun(summary gjson.Result, toMS float64) measured.Run {
	const trimmed = "genai-bench leaves its warm-up and cool-down requests out of its statistics"
	run := measured.Run{
		ID:        runID(summary.Raw),
		Tool:      "genai-bench",
		DurationS: positive(summary.Get("run_duration"), 1),
		Lacks:     "no bytes, start times or chunk times, so no TTFB, ITL or stream checks, and TPOT is from E2E",
		Reasons:   map[string]string{},
	}
	switch summary.Get("iteration_type").Str {
	case "batch_size":
		run.Stage = "batch-" + summary.Get("batch_size").String()
	case "request_rate":
		run.Stage = "rate-" + summary.Get("request_rate").String()
		run.RequestRate = positive(summary.Get("request_rate"), 1)
	default:
		run.Stage = "concurrency-" + summary.Get("num_concurrency").String()
		run.Clients = int(countOrZero(summary.Get("num_concurrency")))
	}
	stateCounts(&run, countOrZero(summary.Get("num_completed_requests")), countOrZero(summary.Get("num_error_requests")))
	state(&run, "request_throughput", scaled(summary.Get("requests_per_second"), 1))
	for ours, theirs := range map[string]string{
		"input_tokens":      "stats.num_input_tokens.sum",
		"output_tokens":     "stats.num_output_tokens.sum",
		"output_throughput": "mean_output_throughput_tokens_per_s",
	} {
		state(&run, ours, scaled(summary.Get(theirs), 1))
		run.Reasons[ours] = trimmed
	}
	for ours, theirs := range map[string]string{"ttft_ms": "ttft", "tpot_ms": "tpot", "e2e_ms": "e2e_latency"} {
		stateLatency(&run, ours, toMS, summary.Get("stats."+theirs).Get)
		run.Reasons[ours] = trimmed
	}
	return run
}

func genAIBenchExchange(request gjson.Result, run measured.Run, toMS float64) *tape.Exchange {
	row := &measured.Row{
		Run:          run,
		Result:       measured.OK,
		TTFTMS:       positive(request.Get("ttft"), toMS),
		E2EMS:        positive(request.Get("e2e_latency"), toMS),
		InputTokens:  count(request.Get("num_input_tokens")),
		OutputTokens: count(request.Get("num_output_tokens")),
		TokenSource:  measured.FromBenchmark,
	}
	code := request.Get("error_code")
	if code.Int() != 0 {
		row.Result = measured.Failed
		row.Error = cmp.Or(request.Get("error_message").Str, "error code "+code.String())
	}
	x := newExchange(row, time.Time{})
	x.Response.Status = httpStatus(code)
	return x
}
