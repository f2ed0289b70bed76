package report

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// askedFacts are what a span needs of a request and its row lacks.
type askedFacts struct {
	traceparent    string
	maxTokens      *int64
	conversationID string
	// messages are set only if text was asked for.
	messages []object
}

func askedFactsOf(s *stream.Stream, withText bool) askedFacts {
	facts := askedFacts{traceparent: s.Exchange.Request.Headers.Get("traceparent")}
	if limit := s.Request.MaxTokens(); limit > 0 {
		facts.maxTokens = new(int64(limit))
	}
	chat, isChat := s.Request.Chat(s.Dialect)
	facts.conversationID = chat.Thread
	switch {
	case !withText:
	case isChat:
		facts.messages = inputMessages(&chat)
	case s.Prompt() != "":
		facts.messages = []object{{"role": "user", "parts": []object{textPart("text", s.Prompt())}}}
	}
	return facts
}

// genAIAttributes follows version 1.41 of OpenTelemetry's conventions, the last to have GenAI. All their names are here.
func genAIAttributes(r *analyze.Request, asked askedFacts) (attributes []otlpAttribute) {
	add := func(key string, value any) {
		if encoded := otlpValue(value); encoded != nil {
			attributes = append(attributes, otlpAttribute{key, encoded})
		}
	}
	add("gen_ai.operation.name", operationOf(r))
	add("gen_ai.provider.name", providerOf(r))
	add("gen_ai.conversation.id", asked.conversationID)
	add("gen_ai.request.model", askedModel(r))
	add("gen_ai.request.stream", r.Streamed)
	add("gen_ai.request.max_tokens", asked.maxTokens)
	add("gen_ai.response.id", r.ResponseID)
	// Without a reply, the model is only the one that was asked for.
	if r.Result == analyze.OK || r.TTFT != nil {
		add("gen_ai.response.model", r.Model)
	}
	if r.FinishReason != nil {
		add("gen_ai.response.finish_reasons", []string{*r.FinishReason})
	}
	add("gen_ai.response.time_to_first_chunk", inSeconds(r.TTFT))
	add("gen_ai.usage.input_tokens", r.InputTokens)
	add("gen_ai.usage.output_tokens", r.OutputTokens)
	add("gen_ai.usage.cache_read.input_tokens", r.CachedTokens)
	add("gen_ai.usage.cache_creation.input_tokens", r.Reported.CacheWriteTokens)
	add("gen_ai.usage.reasoning.output_tokens", r.ReasoningTokens)
	if r.Content != nil {
		add("gen_ai.input.messages", messagesText(asked.messages))
		add("gen_ai.output.messages", messagesText(outputMessages(r)))
	}
	host, port := serverOf(r)
	add("server.address", host)
	add("server.port", port)
	add("error.type", errorTypeOf(r))

	add("tokentape.exchange", r.Name())
	add("tokentape.result", string(r.Result))
	add("tokentape.tpot_ms", r.TPOT)
	add("tokentape.cost_usd", r.Cost)
	add("tokentape.findings", r.Findings)
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		add("tokentape.label."+name, r.Labels[name])
	}
	return attributes
}

func askedModel(r *analyze.Request) *string { return cmp.Or(r.RequestedModel, r.Model) }

func inSeconds(ms *float64) *float64 {
	if ms == nil {
		return nil
	}
	return new(*ms / 1000)
}

func operationOf(r *analyze.Request) string {
	switch r.Dialect {
	case "gemini", "gemini-interactions", "gemini-live":
		return "generate_content"
	case "openai-completions", "llamacpp", "tgi", "sglang", "vllm-generate", "triton-generate", "kserve-rest", "kserve-grpc":
		return "text_completion"
	default:
		return "chat"
	}
}

// providerOf goes by the API, as the conventions do: a server that speaks OpenAI's counts as openai.
func providerOf(r *analyze.Request) string {
	switch maker, _, _ := strings.Cut(r.Dialect, "-"); maker {
	case "gemini":
		return "gcp.gemini"
	case "bedrock":
		return "aws.bedrock"
	default:
		return maker
	}
}

func errorTypeOf(r *analyze.Request) string {
	const firstErrorStatus = 300
	switch {
	case !r.WentBadly():
		return ""
	case valueOrZero(r.Status) >= firstErrorStatus:
		return strconv.Itoa(*r.Status)
	default:
		return endingOf(r)
	}
}

func serverOf(r *analyze.Request) (host string, port *int64) {
	address, err := url.Parse(valueOrZero(r.URL))
	if err != nil {
		return "", nil
	}
	usualPorts := map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}
	number, err := strconv.ParseInt(cmp.Or(address.Port(), usualPorts[address.Scheme]), 10, 64)
	if err != nil {
		return address.Hostname(), nil
	}
	return address.Hostname(), &number
}

func messagesText(messages []object) string {
	if messages == nil {
		return ""
	}
	text, _ := json.Marshal(messages) // they hold only strings
	return string(text)
}

func textPart(kind, text string) object { return object{"type": kind, "content": text} }

func inputMessages(chat *dialect.Chat) (messages []object) {
	if chat.System.Value.Exists() {
		messages = append(messages, inputMessage(dialect.ChatMessage{Role: dialect.System, Value: chat.System.Value}))
	}
	for _, m := range chat.All() {
		messages = append(messages, inputMessage(m))
	}
	return messages
}

func inputMessage(m dialect.ChatMessage) object {
	asText := func(v jsonview.Value) string {
		if v.Kind() == jsonview.String {
			return v.Text()
		}
		return string(v.Raw())
	}
	parts := []object{}
	for block := range m.Blocks() {
		switch block.Type {
		case dialect.TextBlock:
			parts = append(parts, textPart("text", block.Value.Text()))
		case dialect.ReasoningBlock:
			parts = append(parts, textPart("reasoning", block.Value.Text()))
		case dialect.CallBlock:
			parts = append(parts, object{"type": "tool_call", "id": block.ID, "name": block.Name, "arguments": asText(block.Value)})
		case dialect.ResultBlock:
			parts = append(parts, object{"type": "tool_call_response", "id": block.ID, "response": asText(block.Value)})
		case dialect.OtherBlock:
			parts = append(parts, object{"type": block.Name})
		}
	}
	return object{"role": m.Role.String(), "parts": parts}
}

func outputMessages(r *analyze.Request) []object {
	var parts []object
	if r.Reasoning != "" {
		parts = append(parts, textPart("reasoning", r.Reasoning))
	}
	if text := r.Text + r.Refusal; text != "" {
		parts = append(parts, textPart("text", text))
	}
	for _, call := range r.ToolCalls {
		parts = append(parts, object{"type": "tool_call", "id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	if parts == nil {
		return nil
	}
	return []object{{"role": "assistant", "parts": parts, "finish_reason": cmp.Or(valueOrZero(r.FinishReason), "error")}}
}
