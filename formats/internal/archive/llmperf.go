package archive

import (
	"cmp"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/measured"
)

// LLMPerf is llmperf's *_individual_responses.json.
var LLMPerf = source.Format{
	Recognises: func(f *source.File) bool { return f.Has("ttft_s", "end_to_end_latency_s") },
	Read:       readLLMPerf,
}

func readLLMPerf(f *source.File, sink *source.Sink) error {
	run := measured.Run{
		ID: runID(f.Head), Tool: "llmperf",
		Tokenizer: "hf-internal-testing/llama-tokenizer", // whatever the model
		Lacks:     "no bytes, start times or chunk times, so no TTFB, ITL, throughput or stream checks, and TPOT is from E2E",
		Reasons:   map[string]string{"tpot_ms": "its inter_token_latency_s includes the wait for the first token, and divides by events"},
	}
	f.Records(sink, func(record gjson.Result) error {
		if !record.Get("end_to_end_latency_s").Exists() {
			return errors.New("it is not a request of llmperf")
		}
		row := &measured.Row{
			Run:          run,
			Result:       measured.OK,
			Text:         record.Get("GEN_TEXT").Str,
			TTFTMS:       positive(record.Get("ttft_s"), 1e3),
			E2EMS:        positive(record.Get("end_to_end_latency_s"), 1e3),
			InputTokens:  count(record.Get("number_input_tokens")),
			OutputTokens: count(record.Get("number_output_tokens")),
			TokenSource:  measured.FromTokenizer,
		}
		code := record.Get("error_code")
		if code.Type == gjson.Null {
			row.StatedTPOTMS = positive(record.Get("inter_token_latency_s"), 1e3)
		} else {
			row.Result = measured.Failed
			row.Error = cmp.Or(record.Get("error_msg").Str, "error code "+code.String())
		}
		if row.TTFTMS == nil {
			row.OutputTokens = nil // the tokenizer's start token, counted in an empty text
		}
		x := newExchange(row, time.Time{})
		x.Response.Status = httpStatus(code)
		sink.Add(x)
		return nil
	})
	return nil
}
