package dialect

import "strings"

// geminiInteractions is Gemini's Interactions API, whose reply is a list of steps.
var geminiInteractions = &Dialect{
	Name:               "gemini-interactions",
	InputIncludesCache: true,
	ending:             Ending{Terminator: "interaction.completed"},
	errorEvent:         "event: error\n" + `data: {"event_type":"error","error":{"code":"internal","message":%s}}`,
	recognises:         isInteraction,
	serves:             endsIn("/interactions"),
	isFragment:         func(event value) bool { return event.Has("event_type") },
	isOther:            isPoll,
	identify:           func(event value) (model, id value) { return modelAndID(event.Get("interaction").Or(event)) },
	newDecoder:         func() decoder { return new(interactionDecoder).decode },
}

func isInteraction(event value) bool {
	family, _, hasDot := strings.Cut(string(event.Get("event_type").Bytes()), ".")
	return hasDot && (family == "interaction" || family == "step") || event.Get("object").Is("interaction")
}

type interactionDecoder struct {
	// clientCalls holds the steps that call the client's tools, not the server's.
	clientCalls map[int32]bool
	sawStep     bool
}

func (d *interactionDecoder) decode(event value, out *facts) {
	c := Channel{Block: int32(event.Get("index").IntOr(0))}
	switch event.Get("event_type").Text() {
	case "step.start":
		d.step(c, event.Get("step"), out)
	case "step.delta":
		out.steady = true
		d.sawStep = true
		d.content(c, event.Get("delta"), out)
	case "interaction.completed":
		d.conclude(event.Get("interaction"), out)
	case "": // a whole reply
		if event.Has("status") {
			d.conclude(event, out)
		}
	}
}

// step reads a step, whole or as it starts.
func (d *interactionDecoder) step(c Channel, step value, out *facts) {
	d.sawStep = true
	switch step.Get("type").Text() {
	case "user_input", "function_result": // the client's own
	case "model_output":
		for _, content := range step.Get("content").Elements() {
			d.content(c, content, out)
		}
		out.failure(step.Get("error"))
	case "thought":
		out.mark(HiddenReasoning)
		for _, summary := range step.Get("summary").Elements() {
			out.piece(c.as(Summary), summary.Get("text"))
		}
	case "function_call":
		if d.clientCalls == nil {
			d.clientCalls = map[int32]bool{}
		}
		d.clientCalls[c.Block] = true
		out.call(c, step.Get("id"), step.Get("name"))
		// In a stream the arguments start as {} and then come in deltas.
		if arguments := step.Get("arguments"); arguments.Len() > 0 {
			out.arguments(c, arguments)
		}
	default:
		out.mark(Opaque)
	}
}

// content reads a delta, or a part of a step's content.
func (d *interactionDecoder) content(c Channel, content value, out *facts) {
	switch content.Get("type").Text() {
	case "text":
		out.piece(c, content.Get("text"))
	case "thought_summary":
		out.piece(c.as(Summary), content.Get("content").Get("text"))
	case "arguments_delta":
		c.Type = Aside
		if d.clientCalls[c.Block] {
			c.Type = Arguments
		}
		out.piece(c, content.Get("arguments"))
	case "audio", "image", "video", "document":
		out.media(c)
	}
}

func (d *interactionDecoder) conclude(interaction value, out *facts) {
	if !d.sawStep { // or else these only restate them
		for i, step := range interaction.Get("steps").Elements() {
			d.step(Channel{Block: int32(i)}, step, out)
		}
	}
	usage := interaction.Get("usage")
	out.count(Input, usage.Get("total_input_tokens"))
	out.count(Output, usage.Get("total_output_tokens"))
	out.count(Total, usage.Get("total_tokens"))
	out.count(Cached, usage.Get("total_cached_tokens"))
	out.count(ExtraReasoning, usage.Get("total_thought_tokens"))
	out.count(ExtraToolInput, usage.Get("total_tool_use_tokens"))
	status := interaction.Get("status")
	if status.Is("failed") && !out.hasFailure() {
		out.say(Failure, "the interaction's status is failed")
	}
	out.finish(Channel{}, status)
	out.mark(End)
}
