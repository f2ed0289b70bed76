package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// Triton's protocol makes no promise, but its clients append, so deltas are what is expected.
var triton = &Dialect{
	Name:            "triton-generate",
	Untemplated:     true,
	KeepsStopString: true,
	Echo:            MayEcho,
	errorEvent:      plainErrorEvent,
	recognises:      func(event value) bool { return event.Has("text_output") },
	serves: func(r *Request) bool {
		return strings.Contains(r.Path, "/v2/models/") && endsIn("/generate", "/generate_stream")(r)
	},
	identify:   func(event value) (model, id value) { return event.Get("model_name"), event.Get("id") },
	newDecoder: func() decoder { return new(tritonDecoder).decode },
}

type tritonDecoder struct {
	events int
	// logProbs is the length of output_log_probs while it has grown with every event, else -1.
	logProbs int
}

// decode reads tensors as keys. One with a single element is a scalar, any other an array.
func (d *tritonDecoder) decode(event value, out *facts) {
	c := choice(only(event.Get("sequence_index")).IntOr(0))
	text := event.Get("text_output")
	out.piece(c, text)
	for i, each := range text.Elements() {
		out.piece(choice(i), each)
	}

	details := event.Get("details")
	reasons := event.Get("finish_reason")
	for i, each := range reasons.Elements() {
		out.finish(choice(i), each)
	}
	out.finish(c, reasons.Or(details.Get("finish_reason")))

	out.count(Input, only(event.Get("num_input_tokens")))
	if counts := event.Get("num_output_tokens"); counts.Exists() {
		tokens := counts.IntOr(0)
		for _, each := range counts.Elements() {
			tokens += each.IntOr(0)
		}
		out.add(Fact{Kind: Tokens, N: tokens})
	} else if details.Has("token") {
		out.add(Fact{Kind: Tokens, N: 1})
	}
	d.countLogProbs(event.Get("output_log_probs"), out)
	if t := tensorRTTimings(func(name string) (int64, bool) { return only(event.Get(name)).Int() }); t != nil {
		out.timings(t)
	}
}

// countLogProbs takes a list that keeps growing as one entry per token so far.
// One that does not grow may be a placeholder, and says nothing.
func (d *tritonDecoder) countLogProbs(list value, out *facts) {
	length := list.Len()
	if is(list, jsonview.Number) {
		length = 1
	}
	if d.logProbs < 0 || length <= d.logProbs {
		d.logProbs = -1
		out.steady = true
		return
	}
	d.logProbs = length
	d.events++
	if d.events >= 3 {
		out.add(Fact{Kind: TokensSoFar, N: length})
	}
}
