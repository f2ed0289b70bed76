package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// VLLMGenerate is vLLM's demo server, whose text starts with the prompt.
var VLLMGenerate = &Dialect{
	Name:       "vllm-generate",
	promise:    func(*Request) Promise { return Snapshots },
	recognises: func(event value) bool { return is(event.Get("text").First(), jsonview.String) },
	serves: func(r *Request) bool {
		return strings.HasSuffix(r.Path, "/generate") && !strings.HasSuffix(r.Path, "/api/generate") && r.Body.Has("prompt")
	},
	newDecoder: stateless(func(event value, out *facts) {
		for i, text := range event.Get("text").Elements() {
			out.piece(choice(i), text)
		}
	}),
}
