package dialect

var cohere = &Dialect{
	Name:       "cohere",
	ending:     Ending{Terminator: "message-end"},
	recognises: isCohere,
	serves:     endsIn("/v2/chat", "/v1/chat"),
	isFragment: func(event value) bool { return event.Has("type") || event.Has("event_type") },
	identify: func(event value) (model, id value) {
		return event.Get("model"), event.Get("id").Or(event.Get("generation_id"))
	},
	newDecoder: stateless(decodeCohere),
}

func isCohere(event value) bool {
	switch string(event.Get("type").Bytes()) {
	case "message-start", "content-start", "content-delta", "tool-plan-delta", "tool-call-start", "message-end":
		return true
	}
	return event.Has("event_type") && event.Has("is_finished") ||
		event.Has("finish_reason") && (event.Get("message").Has("role") || event.Has("generation_id"))
}

func decodeCohere(event value, out *facts) {
	if event.Has("event_type") || event.Has("generation_id") {
		decodeCohereV1(event, out)
		return
	}
	c := Channel{Block: int32(event.Get("index").IntOr(0))}
	delta := event.Get("delta")
	message := delta.Get("message")
	switch event.Get("type").Text() {
	case "content-start", "content-delta":
		out.cohereContent(c, message.Get("content"))
	case "tool-plan-delta":
		out.piece(coherePlan, message.Get("tool_plan"))
	case "tool-call-start", "tool-call-delta":
		out.cohereCall(c, message.Get("tool_calls"))
	case "message-end":
		out.failure(delta.Get("error"))
		out.cohereEnd(delta.Get("finish_reason"), delta.Get("usage"))
	case "": // a whole reply
		message = event.Get("message")
		out.piece(coherePlan, message.Get("tool_plan"))
		for i, content := range message.Get("content").Elements() {
			out.cohereContent(Channel{Block: int32(i)}, content)
		}
		for i, call := range message.Get("tool_calls").Elements() {
			out.cohereCall(Channel{Block: int32(i)}, call)
		}
		if event.Has("finish_reason") {
			out.cohereEnd(event.Get("finish_reason"), event.Get("usage"))
		}
	}
}

var coherePlan = Channel{Type: Reasoning, Block: -1}

func (out *facts) cohereContent(c Channel, content value) {
	out.piece(c.as(Reasoning), content.Get("thinking"))
	out.piece(c, content.Get("text"))
}

func (out *facts) cohereCall(c Channel, call value) {
	function := call.Get("function")
	if function.Get("name").HasText() {
		out.call(c, call.Get("id"), function.Get("name"))
	}
	out.arguments(c, function.Get("arguments"))
}

func (out *facts) cohereEnd(reason, usage value) {
	tokens := usage.Get("tokens")
	if tokens.Len() == 0 {
		tokens = usage.Get("billed_units")
	}
	out.count(Input, tokens.Get("input_tokens"))
	out.count(Output, tokens.Get("output_tokens"))
	out.count(Cached, usage.Get("cached_tokens"))
	out.finish(Channel{}, reason)
	out.mark(End)
}

func decodeCohereV1(event value, out *facts) {
	out.ending.Terminator = "stream-end"
	reply := event
	switch event.Get("event_type").Text() {
	case "text-generation":
		out.piece(Channel{}, event.Get("text"))
		return
	case "tool-calls-chunk":
		// The calls come whole at the end.
		out.piece(coherePlan, event.Get("text"))
		out.piece(Channel{Type: Aside}, event.Get("tool_call_delta").Get("parameters"))
		return
	case "stream-end":
		reply = event.Get("response")
	case "": // a whole reply
	default:
		return
	}
	if reply.Get("tool_calls").Len() > 0 {
		out.snapshot(coherePlan, reply.Get("text"))
	} else {
		out.snapshot(Channel{}, reply.Get("text"))
	}
	for i, call := range reply.Get("tool_calls").Elements() {
		out.callByName(Channel{Block: int32(i)}, call.Get("id"), call.Get("name"))
		out.arguments(Channel{Block: int32(i)}, call.Get("parameters"))
	}
	out.cohereEnd(event.Get("finish_reason"), reply.Get("meta"))
}
