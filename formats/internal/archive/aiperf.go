package archive

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

const aiperf = "aiperf"

// AIPerfRecords is AIPerf's profile_export.jsonl, with figures per request.
var AIPerfRecords = source.Format{
	Recognises: func(f *source.File) bool {
		return f.Has("metrics") && (f.Has("metadata.request_start_ns") || f.Has("metadata.timestamp_ns") || f.Has("metadata.record_processor_id"))
	},
	Read: func(f *source.File, sink *source.Sink) error {
		run := measured.Run{
			ID:      runID(f.Head),
			Tool:    aiperf,
			Lacks:   "no bytes, so few stream checks; where there are no end times, E2E ends at the last output",
			Reasons: map[string]string{"tpot_ms": "its inter_token_latency uses its own token counts"},
		}
		readAIPerf(f, sink, func(record gjson.Result) (*tape.Exchange, error) { return aiperfFigures(record, run) })
		return nil
	},
}

// readAIPerf makes an exchange of each record, and adds the metadata that both of AIPerf's exports have.
func readAIPerf(f *source.File, sink *source.Sink, read func(gjson.Result) (*tape.Exchange, error)) {
	f.Records(sink, func(record gjson.Result) error {
		x, err := read(record)
		if err != nil {
			return err
		}
		metadata := record.Get("metadata")
		x.Start = aiperfStart(metadata)
		phase := firstOf(metadata, "benchmark_phase", "credit_phase").Str
		x.Request.Labels = stageLabels(phase)
		if phase == "warmup" {
			sink.Notef("it has warm-up requests, which AIPerf leaves out of its summary; to do the same, pass --where labels.stage=profiling")
		}
		if id := metadata.Get("x_request_id").Str; id != "" && x.Request.Headers.Get("x-request-id") == "" {
			x.Request.Headers = append(x.Request.Headers, tape.Header{Name: "x-request-id", Value: id})
		}
		if head := sinceStart(metadata, "request_ack_ns"); head != nil {
			x.Response.Offset = source.Milliseconds(*head)
		}
		sink.Add(x)
		return nil
	})
}

func aiperfStart(metadata gjson.Result) time.Time {
	return epochNanoseconds(firstOf(metadata, "request_start_ns", "timestamp_ns"))
}

// sinceStart returns the milliseconds up to the first of the named times that
// is there. AIPerf repeats the start where it has no such time.
func sinceStart(metadata gjson.Result, names ...string) *float64 {
	start := aiperfStart(metadata)
	then := epochNanoseconds(firstOf(metadata, names...))
	if start.IsZero() || !then.After(start) {
		return nil
	}
	return new(float64(then.Sub(start)) / 1e6)
}

func aiperfEnd(record gjson.Result) *float64 {
	return sinceStart(record.Get("metadata"), "response_body_eof_ns", "request_end_ns")
}

func aiperfResult(record gjson.Result) (result, message string) {
	failure := record.Get("error")
	message = cmp.Or(failure.Get("message").Str, failure.Get("type").Str)
	switch {
	case record.Get("metadata.was_cancelled").Bool() || failure.Get("type").Str == "RequestCancellationError":
		return measured.Cancelled, message
	case failure.Type != gjson.Null:
		return measured.Failed, message
	}
	return measured.OK, ""
}

// aiperfErrorEvent is the exception for an SSE event named "error". Its code, 502, was never a status.
const aiperfErrorEvent = "SSEResponseError"

// aiperfCounts returns the counts by AIPerf's tokenizer.
func aiperfCounts(metrics gjson.Result) tokenCounts {
	return tokenCounts{
		input:  count(metrics.Get("input_sequence_length.value")),
		output: count(metrics.Get("output_sequence_length.value")),
	}
}

func aiperfFigures(record gjson.Result, run measured.Run) (*tape.Exchange, error) {
	metrics := record.Get("metrics")
	if !metrics.IsObject() {
		return nil, errors.New(`it has no "metrics"`)
	}
	duration := func(names ...string) *float64 {
		metric := firstOf(metrics, names...)
		return positive(metric.Get("value"), millisecondsIn[metric.Get("unit").Str])
	}
	counts := aiperfCounts(metrics)
	row := &measured.Row{
		Run:          run,
		TTFTMS:       duration("time_to_first_token", "ttft"),
		TTFOMS:       duration("time_to_first_output_token"),
		StatedTPOTMS: duration("inter_token_latency"),
		InputTokens:  cmp.Or(count(metrics.Get("usage_prompt_tokens.value")), counts.input),
		OutputTokens: counts.output,
		TokenSource:  measured.FromBenchmark,
	}
	if served := count(metrics.Get("usage_completion_tokens.value")); served != nil {
		row.OutputTokens = served
		row.TokenSource = measured.FromUsage
		row.TokenizerTokens = counts.output
	}
	row.Result, row.Error = aiperfResult(record)
	if gaps := metrics.Get("inter_chunk_latency"); gaps.Exists() {
		if err := setGaps(row, gaps.Get("value").Array(), millisecondsIn[gaps.Get("unit").Str]); err != nil {
			return nil, err
		}
	}
	latency := duration("request_latency") // it ends at the last chunk with content
	if row.TTFTMS != nil {
		row.LastOutputMS = cmp.Or(latency, row.LastOutputMS)
	}
	row.E2EMS = cmp.Or(aiperfEnd(record), latency)
	x := newExchange(row, time.Time{})
	if row.Result == measured.Failed && record.Get("error.type").Str != aiperfErrorEvent {
		x.Response.Status = httpStatus(record.Get("error.code"))
	}
	return x, nil
}
