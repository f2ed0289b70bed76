package dialect

import (
	"bytes"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var openaiChat = &Dialect{
	Name:               "openai-chat",
	ListsChoices:       true,
	MaySummarise:       true,
	InputIncludesCache: true,
	HasReasonForCalls:  true,
	statesRole:         true,
	ending:             Ending{Finish: "finish_reason", Terminator: Done},
	recognises:         isChat,
	serves:             endsIn("/chat/completions"),
	isFragment: func(event value) bool {
		first := event.Get("choices").First()
		return first.Has("delta") && !first.Has("message")
	},
	identify:   modelAndID,
	newDecoder: func() decoder { return new(chatDecoder).decode },
}

// isChat needs the object's name only for a server that sends both text and delta.
func isChat(event value) bool {
	first := event.Get("choices").First()
	if !first.Has("delta") && !first.Has("message") {
		return false
	}
	object := event.Get("object").Bytes()
	return !first.Has("text") || len(object) == 0 || bytes.Contains(object, []byte("chat"))
}

type chatDecoder struct {
	// sawDelta means that some delta had something in it.
	sawDelta       bool
	sawSummary     bool
	severalChoices bool
	calls          chatCalls
}

func (d *chatDecoder) decode(event value, out *facts) {
	out.steady = true
	decodeChoices(event, out, func(c Channel, entry value) {
		delta := entry.Get("delta")
		out.sawRole = out.sawRole || delta.Get("role").HasText() || entry.Get("message").Get("role").HasText()
		before := len(out.list)
		d.message(c, delta, false, out)
		d.sawDelta = d.sawDelta || len(out.list) > before
		// A message beside or after deltas only restates them, but Perplexity's whole replies have an empty delta.
		if !d.sawDelta && (!delta.Exists() || entry.Get("finish_reason").HasText()) {
			d.message(c, entry.Get("message"), true, out)
		}
		if ids := entry.Get("token_ids").Or(entry.Get("delta").Get("tokens")); ids.Exists() {
			if len(out.list) == before {
				out.bareTokens(c, ids)
			}
			out.tokens(ids)
		} else {
			out.tokens(entry.Get("logprobs").Get("content"))
		}
		// Moonshot's usage is inside the choice, so it is the response's only if there is no other.
		d.severalChoices = d.severalChoices || c.Choice > 0
		if usage := entry.Get("usage"); usage.Exists() && !d.severalChoices && event.Get("choices").Len() == 1 {
			out.openaiUsage(usage)
		}
	})
}

// decodeChoices does all that chat and completions have in common.
func decodeChoices(event value, out *facts, content func(c Channel, entry value)) {
	finished := false
	for position, entry := range event.Get("choices").Elements() {
		c := choice(entry.Get("index").IntOr(position))
		if out.oneChoice {
			c = choice(0)
		}
		content(c, entry)
		out.failure(entry.Get("error"))
		reason := entry.Get("finish_reason")
		if !entry.Has("finish_reason") {
			reason = entry.Get("stop_reason") // DeepSeek and Mistral on Bedrock
		}
		out.finish(c, reason)
		finished = finished || reason.HasText()
	}
	out.gatewayFailure(event)
	groq := event.Get("x_groq")
	out.failure(groq.Get("error"))
	usage := event.Get("usage").Or(groq.Get("usage"))
	if usage.Exists() {
		out.openaiUsage(usage)
	}
	if finished || usage.Exists() || event.Has("time_info") || event.Has("timings") {
		out.openaiTimings(event, usage, finished || event.Get("choices").Len() == 0)
	}
}

// openaiUsage reads both of OpenAI's spellings.
func (out *facts) openaiUsage(usage value) {
	input := usage.Get("prompt_tokens_details").Or(usage.Get("input_tokens_details"))
	output := usage.Get("completion_tokens_details").Or(usage.Get("output_tokens_details"))
	out.count(Input, usage.Get("prompt_tokens").Or(usage.Get("input_tokens")))
	out.count(Output, usage.Get("completion_tokens").Or(usage.Get("output_tokens")))
	out.count(Total, usage.Get("total_tokens"))
	out.count(Cached, input.Get("cached_tokens").Or(usage.Get("prompt_cache_hit_tokens")).Or(usage.Get("cached_tokens")))
	out.count(CacheWrite, input.Get("cache_write_tokens").Or(usage.Get("cache_creation_input_tokens")))
	out.count(RejectedPrediction, output.Get("rejected_prediction_tokens"))
	out.count(ReasoningTokens, output.Get("reasoning_tokens").Or(usage.Get("reasoning_tokens")))
	// Mistral has this only for audio, whose tokens are in the total alone. It rounds a short clip to 0.
	out.count(ExtraMedia, usage.Get("prompt_audio_seconds"))
	for _, other := range [...]value{
		usage.Get("citation_tokens"), usage.Get("num_search_queries"), usage.Get("image_tokens"),
		input.Get("audio_tokens"), input.Get("image_tokens"),
	} {
		if other.IntOr(0) > 0 {
			out.count(ExtraMedia, other)
		}
	}
}

// message reads a delta, or a whole message. DashScope and Cohere have the same fields.
func (d *chatDecoder) message(c Channel, message value, whole bool, out *facts) {
	d.reasoning(c, message, out)
	content := message.Get("content")
	out.piece(c, content)
	for _, part := range content.Elements() {
		thinking := part.Get("thinking")
		out.piece(c.as(Reasoning), thinking)
		for _, thought := range thinking.Elements() {
			out.piece(c.as(Reasoning), thought.Get("text"))
		}
		for _, summary := range part.Get("summary").Elements() {
			out.piece(c.as(Summary), summary.Get("text"))
		}
		out.piece(c, part.Get("text"))
	}
	out.piece(c.as(Refusal), message.Get("refusal"))
	audio := message.Get("audio")
	out.piece(c.as(Aside), audio.Get("transcript"))
	if audio.Get("data").HasText() || message.Get("images").Len() > 0 {
		out.media(c)
	} else if audio.Get("expires_at").Exists() && !audio.Get("transcript").HasText() {
		out.add(Fact{Kind: ImpliedFinish, Channel: c}) // no finish reason need follow
	}
	if message.Get("executed_tools").Len() > 0 { // Groq ran them
		out.mark(Opaque)
	}
	for position, call := range message.Get("tool_calls").Elements() {
		d.calls.add(c, position, call, whole, out)
	}
	if legacy := message.Get("function_call"); is(legacy, jsonview.Object) {
		d.calls.addLegacy(c, legacy, out)
	}
}

// reasoning takes the first of the fields that has any, since servers
// that renamed the field send the same words in two.
func (d *chatDecoder) reasoning(c Channel, message value, out *facts) {
	details := message.Get("reasoning_details")
	for _, detail := range details.Elements() {
		if is(detail.Get("summary"), jsonview.String) {
			d.sawSummary = true
		} else if detail.Get("data").HasText() {
			out.mark(HiddenReasoning)
		}
		out.signature(c, detail.Get("signature"))
	}
	for _, block := range message.Get("thinking_blocks").Elements() { // LiteLLM
		out.signature(c, block.Get("signature"))
	}
	c.Type = Reasoning
	if d.sawSummary {
		c.Type = Summary
	}
	for _, key := range [...]string{"reasoning_content", "reasoning", "reasoning_text"} {
		if words := message.Get(key); words.HasText() {
			out.piece(c, words)
			return
		}
	}
	for _, detail := range details.Elements() {
		out.piece(c, detail.Get("text").Or(detail.Get("summary")))
	}
}
