package main

import (
	"fmt"
	"strconv"
	"strings"
)

// A workload is a style of streamed reply, one event to a chunk.
type workload struct {
	name, path string
	events     func(a *author, tokens []string) []string
	// textPath and countPath tell DuckDB where an event's text and the count of output tokens are.
	textPath, countPath string
	// target is tokentape's CPU time as a share of DuckDB's.
	target float64
}

const (
	chatText  = "$.choices[0].delta.content"
	chatCount = "$.usage.completion_tokens"
	chatPath  = "/v1/chat/completions"
)

var workloads = []workload{
	{"vLLM chat", chatPath, chatEvents(func(*author, int) string { return "" }), chatText, chatCount, 0.4},
	{"running usage", chatPath, chatEvents(func(_ *author, i int) string { return "," + chatUsage(i+1) }), chatText, chatCount, 1},
	{"OpenAI obfuscation", chatPath, chatEvents(obfuscation), chatText, chatCount, 1},
	{"Anthropic padding", "/v1/messages", anthropicEvents, "$.delta.text", "$.usage.output_tokens", 1},
	{"Responses numbers", "/v1/responses", responsesEvents, "$.delta", "$.response.usage.output_tokens", 1},
}

const (
	modelName    = "meta-llama/Llama-3.1-8B-Instruct"
	promptTokens = 60
)

func obfuscation(a *author, _ int) string { return `,"obfuscation":"` + a.letters(a.IntN(16)) + `"` }

func chatUsage(tokens int) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"total_tokens":%d,"completion_tokens":%d}`, promptTokens, promptTokens+tokens, tokens)
}

// chatEvents returns a writer of chat events, to each of which extra adds its members.
func chatEvents(extra func(a *author, token int) string) func(*author, []string) []string {
	return func(a *author, tokens []string) []string {
		head := fmt.Sprintf(`data: {"id":"chatcmpl-%016x","object":"chat.completion.chunk","created":%d,"model":"%s","choices":[`, a.Uint64(), 1766650000+a.IntN(1e4), modelName)
		events := []string{head + `{"index":0,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}]}` + "\n\n"}
		for i, token := range tokens {
			finish := "null"
			if i == len(tokens)-1 {
				finish = `"stop"`
			}
			events = append(events, head+`{"index":0,"delta":{"content":"`+token+`"},"logprobs":null,"finish_reason":`+finish+"}]"+extra(a, i)+"}\n\n")
		}
		return append(events, head+"],"+chatUsage(len(tokens))+"}\n\n", "data: [DONE]\n\n")
	}
}

func named(name, members string) string {
	return "event: " + name + "\ndata: {\"type\":\"" + name + `"` + members + "}\n\n"
}

func anthropicEvents(a *author, tokens []string) []string {
	padding := func() string { return strings.Repeat(" ", a.IntN(16)) }
	events := []string{
		named("message_start", fmt.Sprintf(`,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"m","content":[],"stop_reason":null,`+
			`"usage":{"input_tokens":%d,"output_tokens":1}}%s`, a.letters(24), promptTokens, padding())),
		named("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`+padding()),
		named("ping", ""),
	}
	for _, token := range tokens {
		events = append(events, named("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+token+`"}`+padding()))
	}
	return append(events, named("content_block_stop", `,"index":0`+padding()),
		named("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}%s`, len(tokens), padding())),
		named("message_stop", padding()))
}

func responsesEvents(a *author, tokens []string) []string {
	var events []string
	add := func(name, members string) {
		events = append(events, named("response."+name, `,"sequence_number":`+strconv.Itoa(len(events))+members))
	}
	id, text := a.letters(48), strings.Join(tokens, "")
	response := `,"response":{"id":"resp_` + id + `","object":"response","model":"m",`
	place := `,"item_id":"msg_` + id + `","output_index":0,"content_index":0`
	part := `{"type":"output_text","annotations":[],"text":"` + text + `"}`
	item := `{"id":"msg_` + id + `","type":"message","role":"assistant","content":[`
	add("created", response+`"status":"in_progress","output":[]}`)
	add("output_item.added", `,"output_index":0,"item":`+item+"]}")
	add("content_part.added", place+`,"part":{"type":"output_text","annotations":[],"text":""}`)
	for _, token := range tokens {
		add("output_text.delta", place+`,"delta":"`+token+`","logprobs":[]`+obfuscation(a, 0))
	}
	add("output_text.done", place+`,"text":"`+text+`"`)
	add("content_part.done", place+`,"part":`+part)
	add("output_item.done", `,"output_index":0,"item":`+item+part+"]}")
	add("completed", fmt.Sprintf(`%s"status":"completed","output":[%s%s]}],"usage":{"input_tokens":%d,"output_tokens":%d}}`, response, item, part, promptTokens, len(tokens)))
	return events
}
