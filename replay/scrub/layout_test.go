package scrub

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

func post(target, request, response string) *tape.Exchange {
	x := reply(response)
	x.Request = tape.Request{Method: "POST", Target: target, Data: []byte(request)}
	x.End.Outcome = tape.Complete
	return x
}

// visible returns all that a reader of the exchange sees of its target and bodies.
func visible(x *tape.Exchange) string {
	return fmt.Sprintf("%s %s %s", x.Target(), x.RequestBody(), x.Body())
}

func TestEveryDialectHasALayout(t *testing.T) {
	for _, name := range dialect.Names() {
		if layouts[name] == nil {
			t.Errorf("layouts.txt has no %s", name)
		}
	}
}

func TestUsersDataIsReplacedWhateverItsKeys(t *testing.T) {
	const data = `{"model":"Zebra","name":"Zebra","code":4711001,"total":4711002,"count":"4711003","index":4711004,"seed":4711005,
		"created":4711006,"status":4711007,"max_tokens":4711008,"usage":{"total_tokens":4711009},"error":{"code":4711010},
		"created_at":"2047-11-01T00:00:00Z"}`
	oneLine := strings.Join(strings.Fields(data), "")
	for _, c := range []struct{ target, request, response string }{
		{"/app", `{"model":"m","input":@,"user_number":4711011}`, `{"result":@,"output":@}`},
		{"/app", `{"order":@,"total":4711012,"model":"Zebra"}`, `@`},
		{"/v1/chat/completions", `{"messages":[{"role":"tool","content":[@]},{"content":@}],"metadata":@,"extra":@}`,
			`{"choices":[{"message":{"content":[@],"tool_calls":[{"function":{"arguments":@}}]}}],"extra":@}`},
		{"/v1/messages", `{"messages":[{"content":[{"type":"tool_result","content":[@]},{"type":"tool_use","input":@}]}]}`,
			`{"type":"message","usage":{},"content":[{"type":"mcp_tool_result","content":[@]},{"type":"tool_use","input":@}]}`},
		{"/v1/responses", `{"input":[{"type":"function_call_output","output":@},@],"prompt":{"variables":@}}`,
			`{"object":"response","metadata":@,"output":[{"type":"mcp_call","output":@},{"type":"file_search_call","results":[@]}]}`},
		{"/v1beta/models/m:generateContent", `{"contents":[{"parts":[{"functionResponse":{"response":@}}]}]}`,
			`{"candidates":[{"content":{"parts":[{"functionCall":{"args":@}}]}}]}`},
		{"/v1beta/interactions", `{"input":[{"type":"function_result","result":@}]}`, `{"object":"interaction","steps":[{"arguments":@}]}`},
		{"/model/m/converse", `{"messages":[{"content":[{"toolResult":{"content":[{"json":@}]}}]}]}`,
			`{"output":{"message":{"content":[{"toolUse":{"input":@}}]}},"stopReason":"tool_use"}`},
		{"/v2/chat", `{"documents":[@],"tools":[{"function":{"parameters":{"properties":{"a":{"default":@,"enum":[4711013]}}}}}]}`,
			`{"type":"citation-start","delta":{"message":{"citations":{"sources":[{"tool_output":@}]}}}}`},
		{"/v2/models/m/infer", `{"inputs":[{"name":"a","data":[@]}],"parameters":{"code":4711014,"total":4711015}}`,
			`{"outputs":[{"datatype":"BYTES","data":[@]}],"parameters":@}`},
	} {
		x := post(c.target, strings.ReplaceAll(c.request, "@", oneLine), strings.ReplaceAll(c.response, "@", oneLine))
		x.Response.Headers = tape.Headers{{Name: "x-request-total", Value: "4711016"}}
		for _, scrub := range []func(*tape.Exchange, Options) *tape.Exchange{scrubWhole, scrubLive} {
			got := scrub(x, Options{KeepToolNames: true})
			if text := visible(got) + fmt.Sprint(got.Response.Headers); strings.Contains(text, "Zebra") || strings.Contains(text, "47110") || strings.Contains(text, "2047-") {
				t.Errorf("%s keeps data: %s", c.target, text)
			}
		}
	}
}

func TestStructureIsKeptWhereTheDialectHasIt(t *testing.T) {
	for _, c := range []struct{ target, request, response string }{
		{"/v1/chat/completions", `{"model":"gpt-4o","max_tokens":4711,"seed":12345,"tool_choice":"required","messages":[{"role":"user"}]}`,
			`{"object":"chat.completion","created":1766650000,"base_resp":{"status_code":1002},"error":{"code":1301},"usage":{"total_tokens":4711}}`},
		{"/v1/responses", `{"text":{"format":{"type":"json_object"}}}`,
			`{"type":"response.output_item.done","sequence_number":4711,"item":{"type":"computer_call","action":{"type":"click","button":"left"}}}`},
		{"/v1beta/interactions", `{"generation_config":{"max_output_tokens":4711}}`,
			`{"event_type":"interaction.completed","interaction":{"status":"requires_action","usage":{"total_thought_tokens":4711}}}`},
		{"/api/chat", `{}`, `{"done":true,"message":{"role":"assistant"},"prompt_eval_count":4711,"prompt_eval_cached_count":4700}`},
		{"/model/m/converse", `{}`, `{"stopReason":"end_turn","usage":{"cacheDetails":[{"ttl":"1h","inputTokens":4711}]}}`},
		{"/v1/embeddings", `{"model":"embed-3","input":""}`, `{"object":"list","model":"embed-3","data":[{"index":4711}]}`},
	} {
		x := post(c.target, c.request, c.response)
		if got := visible(scrubLive(x, Options{})); got != visible(x) {
			t.Errorf("got  %s\nwant %s", got, visible(x))
		}
	}
}

func TestModelKeepsItsBaseAndLosesItsOwner(t *testing.T) {
	for model, kept := range map[string]string{
		"ft:gpt-4o-2024-08-06:acme:acme:9x":                        "ft:gpt-4o-2024-08-06:",
		"openai/ft:gpt-4o:acme::9x":                                "openai/ft:gpt-4o:",
		"curie:ft-acme-2023-01-01":                                 "curie:ft-",
		"tunedModels/acme":                                         "tunedModels/",
		"accounts/acme/models/acme":                                "/models/",
		"projects/acme/locations/eu/publishers/google/models/gem":  "/publishers/google/models/gem",
		"arn:aws:bedrock:eu-west-1:471100471100:custom-model/acme": "arn:aws:bedrock:eu-west-1:",
		"/home/acme/qwen.gguf":                                     "/qwen.gguf",
		"accounts/fireworks/models/llama":                          "accounts/fireworks/models/llama",
		"meta-llama/Llama-3.1-8B":                                  "meta-llama/Llama-3.1-8B",
	} {
		x := post("/model/"+strings.ReplaceAll(model, "/", "%2F")+"/invoke", `{"model":"`+model+`"}`, `{"model":"`+model+`"}`)
		got := scrubWhole(x, Options{})
		if text := visible(got); strings.Contains(text, "acme") || strings.Contains(text, "471100") ||
			!strings.Contains(string(got.Body()), kept) || string(got.Body()) != string(got.RequestBody()) {
			t.Errorf("%s: got %s", model, text)
		}
	}
}

func TestToolNamesAreKeptOnRequest(t *testing.T) {
	for _, c := range []struct{ target, request, response string }{
		{"/v1/chat/completions", `{"tools":[{"function":{"name":"@"}}],"tool_choice":{"function":{"name":"@"}},"messages":[{"name":"Zebra","tool_calls":[{"function":{"name":"@"}}]}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"@","arguments":"{\"name\":\"Zebra\"}"}}]}}]}`},
		{"/v1/messages", `{"tools":[{"name":"@"}],"tool_choice":{"name":"@"}}`, `{"type":"content_block_start","content_block":{"type":"tool_use","name":"@"}}`},
		{"/v1/responses", `{"input":[{"type":"function_call","name":"@"}]}`, `{"type":"response.output_item.added","item":{"type":"function_call","name":"@"}}`},
		{"/m:generateContent", `{"tools":[{"function_declarations":[{"name":"@"}]}]}`, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"@"}}]}}]}`},
		{"/interactions", `{}`, `{"event_type":"step.start","step":{"type":"function_call","name":"@"}}`},
		{"/model/m/converse", `{"toolConfig":{"tools":[{"toolSpec":{"name":"@"}}]}}`, `{"contentBlockStart":{"start":{"toolUse":{"name":"@"}}}}`},
		{"/api/chat", `{}`, `{"done":true,"message":{"tool_calls":[{"function":{"name":"@"}}]}}`},
		{"/v2/chat", `{}`, `{"type":"tool-call-start","delta":{"message":{"tool_calls":{"function":{"name":"@"}}}}}`},
	} {
		const tool = "tide_table"
		x := post(c.target, strings.ReplaceAll(c.request, "@", tool), strings.ReplaceAll(c.response, "@", tool))
		kept := visible(scrubWhole(x, Options{KeepToolNames: true}))
		if strings.Count(kept, tool) != strings.Count(visible(x), tool) || strings.Contains(kept, "Zebra") {
			t.Errorf("asked to keep the names: %s", kept)
		}
		if got := visible(scrubWhole(x, Options{})); strings.Contains(got, "tide") {
			t.Errorf("by default: %s", got)
		}
	}
}

func TestToolNamesStayApartAndTheirFragmentsJoin(t *testing.T) {
	s := New(Options{}).newSession()
	rename := func(name string, isRequest bool) string {
		spelled := []byte(name)
		s.toolName(spelling{bytes: spelled}, isRequest)
		return string(spelled)
	}
	owners := map[string]string{}
	for _, last := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		name := "get_" + string(last)
		owners[rename(name, true)] = name
	}
	if len(owners) != 36 {
		t.Errorf("36 tools have %d pseudonyms", len(owners))
	}
	for pseudonym, name := range owners {
		if joined := rename(name[:2], false) + rename(name[2:], false); joined != pseudonym {
			t.Errorf("%s is %s, and in fragments %s", name, pseudonym, joined)
		}
	}
}
