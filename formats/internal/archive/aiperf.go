package archive

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// AIPerfRecords is AIPerf's profile_export.jsonl, with figures per request.
var AIPerfRecords = source.Format{
	Recognises: func(f *source.File) bool {
		return f.Has("metrics") && (f.Has("metadata.request_start_ns") || f.Has("metadata.timestamp_ns") || f.Has("metadata.record_processor_id"))
	},
	Read: func(f *source.File, sink *source.Sink) error {
		run := measured.Run{
			ID: runID(f.Head), Tool: "aiperf", Lacks: "no bytes, so no stream checks; where there are no end times, E2E ends at the last output",
			Reasons: map[string]string{"tpot_ms": "its inter_token_latency uses its own token counts"},
		}
		return readAIPerf(f, sink, func(record gjson.Result) (*tape.Exchange, error) { return aiperfFigures(record, run) })
	},
}

// AIPerfRaw is AIPerf's profile_export_raw.jsonl, with every event and its time.
var AIPerfRaw = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("start_perf_ns", "responses") },
	Read: func(f *source.File, sink *source.Sink) error {
		return readAIPerf(f, sink, func(record gjson.Result) (*tape.Exchange, error) { return aiperfEvents(record, sink) })
	},
}

func readAIPerf(f *source.File, sink *source.Sink, read func(gjson.Result) (*tape.Exchange, error)) error {
	f.Records(sink, func(record gjson.Result) error {
		x, err := read(record)
		if err != nil {
			return err
		}
		metadata := record.Get("metadata")
		x.Start = aiperfStart(metadata)
		if phase := firstOf(metadata, "benchmark_phase", "credit_phase").Str; phase != "" {
			x.Request.Labels = stageLabels(phase)
			if phase == "warmup" {
				sink.Notef("it has warm-up requests, which AIPerf leaves out of its summary; to do the same, pass --where labels.stage=profiling")
			}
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
	return nil
}

func aiperfStart(metadata gjson.Result) time.Time {
	return epochNanoseconds(firstOf(metadata, "request_start_ns", "timestamp_ns"))
}

// sinceStart returns the milliseconds up to the first of the named times that is there.
func sinceStart(metadata gjson.Result, names ...string) *float64 {
	start, then := aiperfStart(metadata), epochNanoseconds(firstOf(metadata, names...))
	if start.IsZero() || then.Before(start) {
		return nil
	}
	return new(float64(then.Sub(start)) / 1e6)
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

var millisecondsIn = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "sec": 1e3}

func aiperfFigures(record gjson.Result, run measured.Run) (*tape.Exchange, error) {
	metrics := record.Get("metrics")
	if !metrics.IsObject() {
		return nil, errors.New(`it has no "metrics"`)
	}
	duration := func(names ...string) *float64 {
		metric := firstOf(metrics, names...)
		return positive(metric.Get("value"), millisecondsIn[metric.Get("unit").Str])
	}
	row := &measured.Row{
		Run: run, TokenSource: measured.FromBenchmark, StatedTPOTMS: duration("inter_token_latency"),
		TTFTMS: duration("time_to_first_token", "ttft"), TTFOMS: duration("time_to_first_output_token"),
		InputTokens:  count(firstOf(metrics, "usage_prompt_tokens.value", "input_sequence_length.value")),
		OutputTokens: count(metrics.Get("output_sequence_length.value")),
	}
	if served := count(metrics.Get("usage_completion_tokens.value")); served != nil {
		row.TokenizerTokens, row.OutputTokens, row.TokenSource = row.OutputTokens, served, measured.FromUsage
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
	row.E2EMS = cmp.Or(sinceStart(record.Get("metadata"), "response_body_eof_ns", "request_end_ns"), latency)
	x := newExchange(row, time.Time{})
	if row.Result == measured.Failed {
		x.Response.Status = httpStatus(record.Get("error.code"))
	}
	return x, nil
}

func aiperfEvents(record gjson.Result, sink *source.Sink) (*tape.Exchange, error) {
	start := record.Get("start_perf_ns")
	if !start.Exists() {
		return nil, errors.New(`it has no "start_perf_ns"`)
	}
	x := &tape.Exchange{
		Request: tape.Request{
			Offset: tape.At(0), Source: "aiperf-raw", Fidelity: tape.Rebuilt, Method: http.MethodPost,
			Headers: bodilessHeaders(record.Get("request_headers")),
		},
		Response: tape.Response{Status: int(record.Get("status").Int()), Headers: bodilessHeaders(record.Get("response_headers"))},
		End:      tape.End{Outcome: tape.Complete},
	}
	if payload := record.Get("payload"); payload.IsObject() {
		x.Request.Data = []byte(payload.Raw)
	}
	for i, response := range record.Get("responses").Array() {
		data, err := aiperfBytes(response, sink)
		at := time.Duration(nanoseconds(response.Get("perf_ns")) - nanoseconds(start))
		if err != nil || at < 0 {
			return nil, fmt.Errorf("response %d has bad bytes, or a time before its request", i+1)
		}
		x.Chunks, x.End.Offset = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: data}), tape.At(at)
	}
	if end := sinceStart(record.Get("metadata"), "response_body_eof_ns", "request_end_ns"); end != nil {
		x.End.Offset = tape.At(max(x.End.Offset.Duration, source.Milliseconds(*end).Duration))
	}
	switch result, message := aiperfResult(record); {
	case result == measured.Cancelled:
		x.End.Outcome, x.End.Error = tape.ClientClosed, message
	case result == measured.Failed && x.Response.Status >= http.StatusBadRequest:
		x.End.Error = message
	case result == measured.Failed:
		x.End.Outcome, x.End.Error = tape.UpstreamError, message
	}
	return x, nil
}

// bodilessHeaders leaves out those that describe bytes which the file does not keep.
func bodilessHeaders(object gjson.Result) (headers tape.Headers) {
	if !object.IsObject() {
		return nil
	}
	for name, value := range object.ForEach {
		switch name := strings.ToLower(name.Str); name {
		case "content-length", "content-encoding", "transfer-encoding":
		default:
			headers = append(headers, tape.Header{Name: name, Value: value.String()})
		}
	}
	return headers
}

func aiperfBytes(response gjson.Result, sink *source.Sink) ([]byte, error) {
	if raw := response.Get("raw_bytes"); raw.Exists() {
		return base64.RawURLEncoding.DecodeString(strings.TrimRight(raw.Str, "="))
	}
	packets := response.Get("packets")
	if !packets.Exists() {
		return []byte(response.Get("text").Str), nil
	}
	var event []byte
	for _, packet := range packets.Array() {
		name := packet.Get("name").Str
		switch name {
		case "comment":
			name = ""
		case "", "data", "event", "id", "retry", "error":
		default:
			sink.Notef("some packets have a name that is no field of SSE, and are ignored as a client would; see them with tokentape show --raw")
		}
		event = fmt.Appendf(event, "%s: %s\n", name, packet.Get("value").Str)
	}
	return append(event, '\n'), nil
}
