package archive

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
)

// VLLM is the result of vllm bench serve or benchmark_serving.py.
var VLLM = source.Format{
	Recognises: func(f *source.File) bool { return isServingResult(f) && !SGLang.Recognises(f) },
	Read:       func(f *source.File, sink *source.Sink) error { return readServingRuns(f, sink, describeVLLM) },
}

func describeVLLM(r *servingRun) {
	r.Tool = "vllm"
	r.detailsFlag = "--save-detailed"
	r.endsAtLastChunk = true
	r.CountsJoinedText = true
	r.Model = r.fields["model_id"].Str
	r.Tokenizer = r.fields["tokenizer_id"].Str
	r.Lacks = "no bytes, so no TTFB and few stream checks, and vLLM's TTFT and ITL count chunks without text"
	if !r.fields["latencies"].IsArray() {
		r.Lacks += "; no end times, so E2E ends at the last chunk"
		r.Reasons["e2e_ms"] = "vLLM's E2E may run on to the usage chunk, whose time it did not save"
	}
	r.Reasons["tpot_ms"] = "vLLM divides the time up to its E2E, which may include the usage chunk"
	r.itlsHoldTTFT = firstGapIsTTFT(r.fields["ttfts"].Array(), r.fields["itls"].Array())
	if r.itlsHoldTTFT {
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
		if second.Exists() && math.Abs(first.Float()-second.Float()) > 2*clockReads {
			uneven = true
		}
	}
	return uneven
}
