package archive

import "github.com/tokentape/tokentape/formats/internal/source"

// SGLang is the output of SGLang's bench_serving: a line per run, laid out as vLLM's.
var SGLang = source.Format{
	Recognises: func(f *source.File) bool { return isServingResult(f) && f.Has("total_output_tokens_retokenized") },
	Read:       func(f *source.File, sink *source.Sink) error { return readServingRuns(f, sink, describeSGLang) },
}

func describeSGLang(r *servingRun) {
	r.Tool = "sglang"
	r.detailsFlag = "--output-details"
	r.Model = firstOf(r.fields["server_info"], "served_model_name", "model_path").Str
	r.RetokenizedTokens = count(r.fields["total_output_tokens_retokenized"])
	r.Lacks = "no bytes, start times or end times, so no TTFB or E2E, and few stream checks"
	r.Reasons["tpot_ms"] = "SGLang divides the time up to [DONE], not up to the last output"
	r.Reasons["e2e_ms"] = "SGLang does not save each request's E2E"
	if r.fields["accept_length"].Num > 0 {
		r.Reasons["itl_ms"] = "with speculative decoding, SGLang's summary divides each gap among its tokens"
	}
}
