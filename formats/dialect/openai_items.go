package dialect

// A responseItem is one entry of a Responses reply's output.
type responseItem struct {
	channel  Channel
	id, kind string
	isOpen   bool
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
