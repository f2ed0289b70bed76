package dialect

import "strings"

var sglang = &Dialect{
	Name:               "sglang",
	Untemplated:        true,
	CountsPromptsApart: true,
	promise:            func(*Request) Promise { return Either },
	ending:             Ending{Finish: "finish_reason", Terminator: Done},
	recognises:         func(event value) bool { return event.Has("meta_info") && !event.Has("embedding") },
	serves: func(r *Request) bool {
		return strings.HasSuffix(r.Path, "/generate") && (r.Body.Has("text") || r.Body.Has("input_ids"))
	},
	identify:   func(event value) (model, id value) { return value{}, event.Get("meta_info").Get("id") },
	newDecoder: func() decoder { return new(sglangDecoder).decode },
}

// An sglangDecoder adds up output tokens, which SGLang counts for each choice alone.
type sglangDecoder struct {
	generated map[int32]int
	total     int
	// A batch that is not streamed is a list of finished replies, which have no index.
	position   int
	finishedID string
}

func (d *sglangDecoder) decode(event value, out *facts) {
	meta := event.Get("meta_info")
	if d.finishedID != "" && !meta.Get("id").Is(d.finishedID) {
		d.position++
		d.finishedID = ""
	}
	c := choice(event.Get("index").IntOr(d.position))
	reason := meta.Get("finish_reason")
	if reason.Exists() {
		d.finishedID = meta.Get("id").Text()
	}
	out.piece(c, event.Get("text"))
	if !event.Get("text").HasText() {
		out.bareTokens(c, event.Get("output_ids"))
	}
	out.count(Input, meta.Get("prompt_tokens"))
	out.count(Cached, meta.Get("cached_tokens"))
	tokens := meta.Get("completion_tokens")
	isOnlyChoice := !event.Has("index") && d.position == 0
	if isOnlyChoice && !reason.Exists() {
		out.steady = true
		out.count(Output, tokens)
	} else if n := tokens.IntOr(-1); n >= 0 {
		if d.generated == nil {
			d.generated = map[int32]int{}
		}
		d.total += n - d.generated[c.Choice]
		d.generated[c.Choice] = n
		out.add(Fact{Kind: Count, Counter: Output, N: d.total})
	}
	if reason.Get("type").Is("abort") {
		out.failure(reason.Get("message"))
	}
	out.finish(c, reason.Get("type").Or(reason))
}
