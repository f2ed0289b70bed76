package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var tgi = &Dialect{
	Name:            "tgi",
	Untemplated:     true,
	KeepsStopString: true,
	errorEvent:      plainErrorEvent,
	ending:          Ending{Terminator: "generated_text"},
	recognises:      func(event value) bool { return event.Get("token").Has("text") || event.Has("generated_text") },
	serves: func(r *Request) bool {
		return strings.HasSuffix(r.Path, "/generate_stream") || strings.HasSuffix(r.Path, "/generate") && r.Body.Has("inputs")
	},
	isFragment: func(event value) bool { return event.Has("token") },
	newDecoder: stateless(decodeTGI),
}

func decodeTGI(event value, out *facts) {
	if token := event.Get("token"); token.Exists() {
		if index := event.Get("index"); is(index, jsonview.Number) {
			out.add(Fact{Kind: Sequence, Value: index})
		}
		out.add(Fact{Kind: Tokens, N: 1})
		if !is(token.Get("special"), jsonview.True) {
			out.piece(Channel{}, token.Get("text"))
		}
	}
	whole := event.Get("generated_text")
	if !whole.Exists() {
		return
	}
	out.add(Fact{Kind: Snapshot, Value: whole, N: LooseEdges})
	details := event.Get("details")
	out.count(Input, details.Get("input_length"))
	out.count(Output, details.Get("generated_tokens"))
	out.finished(Channel{}, details.Get("finish_reason").Text())
	out.mark(End)
}

// LooseEdges is the N of a snapshot that may have the prompt in front and a stop string trimmed off.
const LooseEdges = 1
