package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// vllmGenerate is vLLM's demo server, whose text starts with the prompt.
var vllmGenerate = &Dialect{
	Name:        "vllm-generate",
	Untemplated: true,
	Echo:        AlwaysEcho,
	promise:     func(*Request) Promise { return Snapshots },
	recognises:  func(event value) bool { return is(event.Get("text").First(), jsonview.String) },
	serves: func(r *Request) bool {
		return strings.HasSuffix(r.Path, "/generate") && !strings.HasSuffix(r.Path, "/api/generate") && r.Body.Has("prompt")
	},
	newDecoder: stateless(func(event value, out *facts) {
		for i, text := range event.Get("text").Elements() {
			out.piece(choice(i), text)
		}
	}),
}
