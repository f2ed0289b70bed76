package dialect

import "github.com/tokentape/tokentape/formats/jsonview"

var dashscope = &Dialect{
	Name:    "dashscope",
	promise: dashscopePromise,
	ending:  Ending{Finish: "finish_reason"},
	// A snapshot has the choices that are finished too.
	RestatesFinish: true,
	recognises: func(event value) bool {
		output := event.Get("output")
		return event.Has("request_id") && (output.Has("text") || output.Has("choices"))
	},
	serves:     endsIn("/text-generation/generation", "/multimodal-generation/generation"),
	identify:   func(event value) (model, id value) { return value{}, event.Get("request_id") },
	newDecoder: func() decoder { return (&dashscopeDecoder{chatDecoder{calls: chatCalls{byPosition: true}}}).decode },
}

func dashscopePromise(r *Request) Promise {
	switch r.setting("incremental_output").Kind() {
	case jsonview.True:
		return Deltas
	case jsonview.False:
		return Snapshots
	default:
		return Either
	}
}

type dashscopeDecoder struct{ chat chatDecoder }

func (d *dashscopeDecoder) decode(event value, out *facts) {
	out.steady = true
	output := event.Get("output")
	if !output.Exists() && event.Get("code").HasText() {
		out.failure(event)
	}
	out.piece(Channel{}, output.Get("text"))
	out.finish(Channel{}, output.Get("finish_reason"))
	for position, entry := range output.Get("choices").Elements() {
		c := choice(entry.Get("index").IntOr(position))
		d.chat.message(c, entry.Get("message"), false, out)
		out.finish(c, entry.Get("finish_reason"))
	}
	out.openaiUsage(event.Get("usage"))
}
