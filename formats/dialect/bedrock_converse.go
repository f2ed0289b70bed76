package dialect

import (
	"maps"
	"slices"
)

type converseDecoder struct {
	// clientCalls holds the blocks that call the client's tools, not the server's.
	clientCalls map[int32]bool
	// open holds the blocks that have begun and not stopped. One of text begins with its first delta.
	open       map[int32]bool
	sawThought bool
}

// decode reports whether the name is that of a Converse event.
func (d *converseDecoder) decode(name string, event value, out *facts) bool {
	c := Channel{Block: int32(event.Get("contentBlockIndex").IntOr(0))}
	switch name {
	case "messageStart":
	case "contentBlockStop":
		delete(d.open, c.Block)
	case "contentBlockStart":
		d.begin(c)
		d.toolUse(c, event.Get("start").Get("toolUse"), out)
	case "contentBlockDelta":
		out.steady = true
		d.begin(c)
		d.content(c, event.Get("delta"), out)
	case "messageStop":
		for _, block := range slices.Sorted(maps.Keys(d.open)) {
			out.say(Unclosed, "block %d never gets its contentBlockStop", block)
		}
		clear(d.open)
		out.finish(Channel{}, event.Get("stopReason"))
	case "metadata":
		out.converseMetadata(event)
		out.mark(End)
	default:
		return false
	}
	out.ending = Ending{Finish: "messageStop", Terminator: "metadata"}
	return true
}

func (d *converseDecoder) begin(c Channel) {
	if d.open == nil {
		d.open = map[int32]bool{}
	}
	d.open[c.Block] = true
}

func (d *converseDecoder) whole(reply value, out *facts) {
	for i, block := range reply.Get("output").Get("message").Get("content").Elements() {
		c := Channel{Block: int32(i)}
		d.toolUse(c, block.Get("toolUse"), out)
		d.content(c, block, out)
	}
	out.finish(Channel{}, reply.Get("stopReason"))
	out.converseMetadata(reply)
}

func (d *converseDecoder) toolUse(c Channel, use value, out *facts) {
	if !use.Exists() {
		return
	}
	if use.Get("type").Is("server_tool_use") {
		out.mark(Opaque)
		return
	}
	if d.clientCalls == nil {
		d.clientCalls = map[int32]bool{}
	}
	d.clientCalls[c.Block] = true
	out.call(c, use.Get("toolUseId"), use.Get("name"))
}

func (d *converseDecoder) content(c Channel, content value, out *facts) {
	out.piece(c, content.Get("text"))
	for _, cited := range content.Get("citationsContent").Get("content").Elements() {
		out.piece(c, cited.Get("text"))
	}
	reasoning := content.Get("reasoningContent")
	thought := reasoning.Get("reasoningText").Or(reasoning)
	out.piece(c.as(Reasoning), thought.Get("text"))
	out.signature(c, thought.Get("signature"))
	d.sawThought = d.sawThought || thought.Get("text").HasText()
	if reasoning.Has("redactedContent") || thought.Get("signature").HasText() && !d.sawThought {
		out.mark(HiddenReasoning)
	}
	input := content.Get("toolUse").Get("input")
	if d.clientCalls[c.Block] {
		out.arguments(c, input)
	} else {
		out.piece(c.as(Aside), input)
	}
}

func (out *facts) converseMetadata(metadata value) {
	usage := metadata.Get("usage")
	out.count(Input, usage.Get("inputTokens"))
	out.count(Output, usage.Get("outputTokens"))
	out.count(Total, usage.Get("totalTokens"))
	out.count(ExtraCacheRead, usage.Get("cacheReadInputTokens").Or(usage.Get("cacheReadInputTokenCount")))
	out.count(ExtraCacheWrite, usage.Get("cacheWriteInputTokens").Or(usage.Get("cacheWriteInputTokenCount")))
	for _, written := range usage.Get("cacheDetails").Elements() {
		if written.Get("ttl").Is("1h") {
			out.count(LongCacheWrite, written.Get("inputTokens"))
		}
	}
	if total := figure(metadata.Get("metrics").Get("latencyMs"), 1); total != nil {
		out.timings(&Timings{Source: "bedrock", Total: total})
	}
}
