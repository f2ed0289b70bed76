package dialect

import "github.com/tokentape/tokentape/formats/jsonview"

var ollama = &Dialect{
	Name:             "ollama",
	StreamsByDefault: true,
	ending:           Ending{Terminator: `"done":true`},
	recognises: func(event value) bool {
		return isBool(event.Get("done")) && (event.Has("created_at") || event.Has("response") || event.Has("message"))
	},
	serves:     endsIn("/api/chat", "/api/generate"),
	isFragment: func(event value) bool { return is(event.Get("done"), jsonview.False) },
	identify:   modelAndID,
	newDecoder: func() decoder { return new(ollamaDecoder).decode },
}

type ollamaDecoder struct{ calls int32 }

func (d *ollamaDecoder) decode(event value, out *facts) {
	message := event.Get("message")
	out.piece(Channel{Type: Reasoning}, message.Or(event).Get("thinking"))
	out.piece(Channel{}, message.Get("content").Or(event.Get("response")))
	out.steady = message.Get("tool_calls").Len() == 0
	for _, call := range message.Get("tool_calls").Elements() {
		d.calls++
		c := Channel{Block: d.calls}
		function := call.Get("function")
		out.callByName(c, call.Get("id"), function.Get("name"))
		out.arguments(c, function.Get("arguments"))
	}
	if !is(event.Get("done"), jsonview.True) {
		return
	}
	out.count(Input, event.Get("prompt_eval_count"))
	out.count(Cached, event.Get("prompt_eval_cached_count"))
	out.count(Output, event.Get("eval_count"))
	if event.Has("total_duration") {
		// prompt_eval_count includes cached tokens, so it is not the number prefilled.
		tokens := tokenFigure(event.Get("eval_count"))
		out.timings(&Timings{
			Source: "ollama", Total: figure(event.Get("total_duration"), nanoseconds), Load: figure(event.Get("load_duration"), nanoseconds),
			Prefill: figure(event.Get("prompt_eval_duration"), nanoseconds), Decode: figure(event.Get("eval_duration"), nanoseconds),
			DecodeTokens: tokens, DecodeSteps: lessOne(tokens),
		})
	}
	out.finished(Channel{}, event.Get("done_reason").Text())
	out.mark(End)
}
