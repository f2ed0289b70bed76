package dialect

var openaiCompletions = &Dialect{
	Name:         "openai-completions",
	ListsChoices: true,
	Untemplated:  true,
	ending:       Ending{Finish: "finish_reason", Terminator: Done},
	recognises:   func(event value) bool { return event.Get("choices").First().Has("text") },
	serves:       endsIn("/completions"),
	identify:     modelAndID,
	newDecoder:   stateless(decodeCompletion),
}

func decodeCompletion(event value, out *facts) {
	decodeChoices(event, out, func(c Channel, entry value) {
		out.piece(c, entry.Get("text"))
		out.tokens(entry.Get("token_ids").Or(entry.Get("logprobs").Get("tokens")))
	})
}
