package dialect

import "strings"

var anthropic = &Dialect{
	Name:              "anthropic",
	MaySummarise:      true,
	CachesOnlyMarked:  true,
	HasReasonForCalls: true,
	errorEvent:        "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":%s}}`,
	ending:            Ending{Finish: "stop_reason", Terminator: "message_stop"},
	recognises:        isAnthropic,
	serves: func(r *Request) bool {
		return endsIn("/v1/messages")(r) || strings.Contains(r.Path, "/publishers/anthropic/") && strings.HasSuffix(r.Path, "awPredict")
	},
	isFragment: func(event value) bool { return !event.Get("type").Is("message") && !event.Has("error") },
	identify:   func(event value) (model, id value) { return modelAndID(event.Get("message").Or(event)) },
	newDecoder: func() decoder { return new(anthropicDecoder).decode },
}

func isAnthropic(event value) bool {
	switch string(event.Get("type").Bytes()) {
	case "message_start", "message_delta", "message_stop", "content_block_start", "content_block_delta", "content_block_stop":
		return true
	case "message":
		return event.Has("content") && (event.Has("stop_reason") || event.Has("usage"))
	default:
		return false
	}
}

type anthropicDecoder struct {
	started, sawThought bool
	lastBlock           int32
	// blocks are those of the message, until it ends.
	blocks []*anthropicBlock
	// byIndex holds the latest block that started with each index.
	byIndex map[int]*anthropicBlock
}

type anthropicBlock struct {
	channel          Channel
	kind             string
	isOpen, isSigned bool
}

func (d *anthropicDecoder) decode(event value, out *facts) {
	kind := event.Get("type").Text()
	if kind == "" {
		kind = string(out.name)
	}
	switch kind {
	case "ping":
		out.mark(Ping)
		return
	case "message":
		d.message(event, out)
		d.reviewBlocks(out)
		return
	case "message_start":
		if d.started {
			out.say(OutOfOrder, "a second message_start")
		}
		d.started = true
		d.message(event.Get("message"), out)
		return
	case "content_block_start":
		d.start(event, out)
	case "content_block_delta":
		d.delta(event.Get("index").IntOr(0), event.Get("delta"), out)
	case "content_block_stop":
		d.stop(event.Get("index"), out)
	case "message_delta":
		out.anthropicUsage(event.Get("usage"))
		out.finish(Channel{}, event.Get("delta").Get("stop_reason"))
	case "message_stop":
		d.reviewBlocks(out)
		out.mark(End)
	default:
		return
	}
	if !d.started {
		out.say(OutOfOrder, "%s comes before message_start", kind)
	}
}

func (d *anthropicDecoder) start(event value, out *facts) {
	// SDKs append each block to a list, and use later indexes as positions in it.
	if index := event.Get("index").IntOr(len(d.blocks)); index != len(d.blocks) {
		out.say(OutOfOrder, "a block starts with index %d, where %d is next", index, len(d.blocks))
	}
	if d.byIndex == nil {
		d.byIndex = map[int]*anthropicBlock{}
	}
	block := d.block(event.Get("content_block"), out)
	block.isOpen = true
	d.byIndex[event.Get("index").IntOr(0)] = block
}

func (d *anthropicDecoder) stop(index value, out *facts) {
	if block := d.byIndex[index.IntOr(0)]; block != nil {
		block.isOpen = false
	} else if index.Exists() {
		out.say(OutOfOrder, "content_block_stop is for block %d, which never started", index.IntOr(0))
	}
}

// reviewBlocks looks, as the message ends, for blocks that are still open or unsigned.
func (d *anthropicDecoder) reviewBlocks(out *facts) {
	for i, block := range d.blocks {
		if block.isOpen {
			out.say(Unclosed, "block %d, of type %s, never gets its content_block_stop", i, block.kind)
		}
		if block.kind == "thinking" && !block.isSigned {
			out.say(Unsigned, "the thinking in block %d never gets a signature", i)
		}
	}
	d.blocks = nil
}

func (d *anthropicDecoder) message(message value, out *facts) {
	for _, block := range message.Get("content").Elements() {
		d.block(block, out)
	}
	out.anthropicUsage(message.Get("usage"))
	out.finish(Channel{}, message.Get("stop_reason"))
}

// block reads a content block, whole or as it starts.
func (d *anthropicDecoder) block(body value, out *facts) *anthropicBlock {
	d.lastBlock++
	block := &anthropicBlock{channel: Channel{Block: d.lastBlock}, kind: body.Get("type").Text()}
	d.blocks = append(d.blocks, block)
	switch block.kind {
	case "text":
		out.piece(block.channel, body.Get("text"))
	case "thinking":
		d.thinking(block, body, out)
	case "redacted_thinking":
		out.mark(HiddenReasoning)
	case "tool_use":
		out.call(block.channel, body.Get("id"), body.Get("name"))
		// In a stream the input starts as {} and then comes in deltas.
		if input := body.Get("input"); input.Len() > 0 {
			out.arguments(block.channel, input)
		}
	default:
		out.mark(Opaque)
	}
	return block
}

func (d *anthropicDecoder) delta(index int, delta value, out *facts) {
	out.steady = true
	block := d.byIndex[index]
	kind := delta.Get("type").Text()
	if block == nil || !block.isOpen {
		out.say(OutOfOrder, "%s is for block %d, which is not open", kind, index)
	}
	if block == nil {
		block = &anthropicBlock{channel: Channel{Block: -1 - int32(index)}}
	}
	var fits bool
	switch kind {
	case "text_delta":
		fits = block.kind == "text"
		out.piece(block.channel, delta.Get("text"))
	case "thinking_delta":
		fits = block.kind == "thinking"
		d.thinking(block, delta, out)
	case "signature_delta":
		d.thinking(block, delta, out)
		return
	case "input_json_delta":
		fits = block.kind != "text" && block.kind != "thinking"
		sort := Aside // the input of a tool that the server runs itself
		if block.kind == "tool_use" {
			sort = Arguments
		}
		out.piece(block.channel.as(sort), delta.Get("partial_json"))
	default:
		return
	}
	if !fits && block.isOpen {
		out.say(OutOfOrder, "%s is for block %d, which is of type %s", kind, index, block.kind)
	}
}

// thinking reads a thinking block or one of its deltas. A signature with no words before it means that they were withheld.
func (d *anthropicDecoder) thinking(block *anthropicBlock, holder value, out *facts) {
	c := block.channel
	block.isSigned = block.isSigned || holder.Get("signature").HasText()
	out.piece(c.as(Reasoning), holder.Get("thinking"))
	out.signature(c, holder.Get("signature"))
	d.sawThought = d.sawThought || holder.Get("thinking").HasText()
	if !d.sawThought && holder.Get("signature").HasText() {
		out.mark(HiddenReasoning)
	}
}

func (out *facts) anthropicUsage(usage value) {
	out.count(Input, usage.Get("input_tokens"))
	out.count(Output, usage.Get("output_tokens"))
	out.count(ExtraCacheRead, usage.Get("cache_read_input_tokens"))
	out.count(ExtraCacheWrite, usage.Get("cache_creation_input_tokens"))
	out.count(LongCacheWrite, usage.Get("cache_creation").Get("ephemeral_1h_input_tokens"))
	out.count(ReasoningTokens, usage.Get("output_tokens_details").Get("thinking_tokens"))
	out.compactionUsage(usage.Get("iterations"))
}

// compactionUsage adds up the iterations in which the server summarised the conversation. The counts beside them leave those out.
func (out *facts) compactionUsage(iterations value) {
	var input, cached, output int
	for _, iteration := range iterations.Elements() {
		if !iteration.Get("type").Is("compaction") {
			continue
		}
		read := iteration.Get("cache_read_input_tokens").IntOr(0)
		cached += read
		input += read + iteration.Get("input_tokens").IntOr(0) + iteration.Get("cache_creation_input_tokens").IntOr(0)
		output += iteration.Get("output_tokens").IntOr(0)
	}
	if input != 0 || output != 0 {
		out.add(Fact{Kind: Count, Counter: ExtraCompactionInput, N: input})
		out.add(Fact{Kind: Count, Counter: ExtraCompactionCached, N: cached})
		out.add(Fact{Kind: Count, Counter: ExtraCompactionOutput, N: output})
	}
}
