package dialect

import "github.com/tokentape/tokentape/formats/jsonview"

var llamacpp = &Dialect{
	Name:        "llamacpp",
	Untemplated: true,
	ending:      Ending{Finish: `"stop":true`},
	recognises:  func(event value) bool { return is(event.Get("content"), jsonview.String) && isBool(event.Get("stop")) },
	serves:      endsIn("/completion", "/infill"),
	isFragment:  func(event value) bool { return is(event.Get("stop"), jsonview.False) },
	identify:    modelAndID,
	newDecoder:  stateless(decodeLlamacpp),
}

func decodeLlamacpp(event value, out *facts) {
	c := choice(event.Get("index").IntOr(0))
	out.piece(c, event.Get("content"))
	out.count(Input, event.Get("tokens_evaluated"))
	out.count(Output, event.Get("tokens_predicted"))
	if is(event.Get("stop"), jsonview.True) {
		out.llamacppTimings(event.Get("timings"))
		out.finished(c, event.Get("stop_type").Text())
	}
}
