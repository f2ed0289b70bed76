package dialect

import "cmp"

// A responseItem is one entry of a Responses reply's output.
type responseItem struct {
	channel  Channel
	id, kind string
	isOpen   bool
	// hasPart means that a content part was opened in it.
	hasPart bool
	call    Call
	// callClosed means that the call has been stated in its closed form.
	callClosed bool
	// firstParts has, for each sort of output that came in deltas, the part that they began with.
	firstParts map[ChannelType]int32
}

// restate reads the parts of a closed message or reasoning item.
func (item *responseItem) restate(summary, content value, out *facts) {
	_, streamedRaw := item.firstParts[Reasoning]
	_, streamedSummary := item.firstParts[Summary]
	// A gateway may stream reasoning as one sort and file the same words under the other.
	filedAsSummary := streamedRaw && !streamedSummary && content.Len() == 0
	filedAsRaw := streamedSummary && !streamedRaw && summary.Len() == 0 && content.Len() > 0
	if filedAsSummary || filedAsRaw {
		return
	}
	item.restateParts(summary, out)
	item.restateParts(content, out)
	if item.kind == "reasoning" && content.Len() == 0 {
		out.mark(HiddenReasoning)
	}
}

func (item *responseItem) restateParts(parts value, out *facts) {
	for i, part := range parts.Elements() {
		sort, words, known := responsePart(part)
		c := Channel{Type: sort, Block: item.channel.Block, Part: int32(i)}
		// Some servers number parts through the whole response, not within the item.
		if first := item.firstParts[sort]; int(first) >= parts.Len() || first < 0 {
			c.Part += first
		}
		if known {
			out.snapshot(c, words)
		}
	}
}

func responsePart(part value) (sort ChannelType, words value, known bool) {
	switch part.Get("type").Text() {
	case "output_text":
		return Text, part.Get("text"), true
	case "refusal":
		return Refusal, part.Get("refusal"), true
	case "reasoning_text":
		return Reasoning, part.Get("text"), true
	case "summary_text":
		return Summary, part.Get("text"), true
	default:
		return Text, value{}, false
	}
}

// functionCall keeps a name or an id that a later form of the item lacks. Clients
// run the first closed form, so there the lack is a fault.
func (item *responseItem) functionCall(body value, done bool, out *facts) {
	id, name := body.Get("call_id").Text(), body.Get("name").Text()
	item.call = Call{ID: cmp.Or(id, item.call.ID), Name: cmp.Or(name, item.call.Name), FreeText: item.kind == "custom_tool_call"}
	out.add(Fact{Kind: ToolCall, Channel: item.channel.as(Arguments), Call: new(item.call)})
	if !done || item.callClosed {
		return
	}
	item.callClosed = true
	switch {
	case name == "":
		out.say(IncompleteCall, "the item of a call closes with no name")
	case id == "":
		out.say(IncompleteCall, "the call of %q closes with no call_id, so its result cannot be sent back", name)
	}
}

// isBuiltInClientCall reports a call of a tool that the API defines and the client runs.
func isBuiltInClientCall(kind string, body value) bool {
	switch kind {
	case "computer_call", "apply_patch_call", "local_shell_call":
		return true
	case "shell_call":
		return !body.Get("environment").Get("type").Is("container_reference")
	case "tool_search_call":
		return body.Get("execution").Is("client")
	default:
		return false
	}
}

// builtInCall names the call by its type. Its arguments are what the closed item says to do.
func (item *responseItem) builtInCall(body value, done bool, out *facts) {
	c := item.channel.as(Arguments)
	out.add(Fact{Kind: ToolCall, Channel: c, Call: &Call{ID: body.Get("call_id").Text(), Name: item.kind, BuiltIn: true}})
	input := body.Get("action").Or(body.Get("actions")).Or(body.Get("operation")).Or(body.Get("arguments"))
	if done && !item.callClosed && input.Len() > 0 {
		item.callClosed = true
		out.add(Fact{Kind: CallInput, Channel: c, Text: compact(input.Raw())})
	}
}
