package dialect

var openaiCompletions = &Dialect{
	Name:               "openai-completions",
	ListsChoices:       true,
	InputIncludesCache: true,
	Untemplated:        true,
	ending:             Ending{Finish: "finish_reason", Terminator: Done},
	recognises:         isCompletion,
	serves:             endsIn("/completions"),
	identify:           modelAndID,
	newDecoder:         stateless(decodeCompletion),
}

func decodeCompletion(event value, out *facts) {
	decodeChoices(event, out, func(c Channel, entry value) {
		text, ids := entry.Get("text"), entry.Get("token_ids")
		out.piece(c, text)
		out.tokens(ids.Or(entry.Get("logprobs").Get("tokens")))
		if !text.HasText() {
			out.bareTokens(c, ids)
		}
	})
}

// isCompletion also takes vLLM's endpoint that has token ids in place of text.
func isCompletion(event value) bool {
	first := event.Get("choices").First()
	return first.Has("text") || first.Has("token_ids") && !first.Has("delta") && !first.Has("message")
}
