package analyze

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	awsFrame    = streamtest.AWSFrame
	invokeFrame = streamtest.InvokeFrame
	geminiText  = streamtest.GeminiText
)

const geminiSound = `{"candidates":[{"content":{"parts":[{"inlineData":{"mimeType":"audio/L16","data":"AAAA"}}]}}]}`

// dialectCases are shapes that the fixtures lack. Want is some of the row's JSON.
var dialectCases = []struct {
	name   string
	chunks []string
	want   map[string]any
}{
	{"chat, legacy function call", sse(
		chatDelta(`{"function_call":{"name":"f","arguments":"{\"a\""}}`), chatDelta(`{"function_call":{"arguments":":1}"}}`), chatFinish("function_call"), "[DONE]"),
		map[string]any{"dialect": "openai-chat", "tool_calls": []ToolCall{{Name: "f", Arguments: `{"a":1}`}}}},
	{"chat, token ids", sse(
		`{"choices":[{"delta":{"content":"a"},"token_ids":[1,2]}]}`, `{"choices":[{"delta":{"content":"b"},"token_ids":[3],"finish_reason":"stop"}]}`, "[DONE]"),
		map[string]any{"output_tokens": 3, "token_source": "stream", "tpot_ms": 5}},
	{"chat, logprobs for some output only", sse(
		chatDelta(`{"reasoning":"hm"}`), `{"choices":[{"delta":{"content":"b"},"logprobs":{"content":[{}]},"finish_reason":"stop"}]}`, "[DONE]"),
		map[string]any{"output_tokens": nil, "token_source": nil, "reasoning": "hm", "ttft_ms": 100, "ttfo_ms": 110}},
	{"chat, hidden reasoning", sse(append(chatPieces("a", "b", "c"), chatFinish("stop"),
		`{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":103,"total_tokens":108,"completion_tokens_details":{"reasoning_tokens":100}}}`, "[DONE]")...),
		map[string]any{"output_tokens": 103, "reasoning_tokens": 100, "tpot_ms": 10, "tpot_basis": "visible"}},
	{"chat, reasoning outside the output count", sse(chatDelta(`{"reasoning_content":"a"}`), chatDelta(`{"content":"b"}`), chatFinish("stop"),
		`{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":8,"completion_tokens_details":{"reasoning_tokens":2}}}`, "[DONE]"),
		map[string]any{"output_tokens": 3, "reported": map[string]any{"output_tokens": 1}, "tpot_ms": 5}},
	{"chat, usage inside the choice", sse(append(chatPieces("a", "b", "c"),
		`{"choices":[{"delta":{"role":"assistant"},"finish_reason":"stop","usage":{"prompt_tokens":5,"completion_tokens":3,"total_tokens":8,"cached_tokens":4}}]}`, "[DONE]")...),
		map[string]any{"input_tokens": 5, "output_tokens": 3, "cached_tokens": 4, "tpot_ms": 10, "findings": []string{}}},
	{"chat, usage inside one of two choices", sse(chatPieces("a")[0], `{"choices":[{"index":1,"delta":{"content":"b"},"finish_reason":"stop"}]}`,
		`{"choices":[{"index":0,"delta":{},"finish_reason":"stop","usage":{"prompt_tokens":5,"completion_tokens":1}}]}`, "[DONE]"),
		map[string]any{"output_tokens": nil}},
	{"chat, counts in quotes", sse(chatPieces("a")[0], chatFinish("stop"), `{"choices":[],"usage":{"prompt_tokens":"n/a","completion_tokens":"1"}}`, "[DONE]"),
		map[string]any{"input_tokens": nil, "output_tokens": 1}},
	{"chat, refusal", sse(chatDelta(`{"refusal":"No."}`), chatFinish("stop"), "[DONE]"), map[string]any{"text": "", "refusal": "No.", "ttft_ms": 100}},
	{"chat, an SDK's log", []string{chatPieces("a")[0] + "\n", chatFinish("stop") + "\n"}, map[string]any{"text": "a", "streamed": true, "findings": []string{}}},
	{"chat, whole with an empty delta", []string{`{"choices":[{"message":{"content":"a"},"delta":{"role":"assistant","content":""},"finish_reason":"stop"}]}`},
		map[string]any{"text": "a", "streamed": false, "findings": []string{}}},
	{"chat, a backend's fields beside the choices", sse(`{"generated_text":null,"choices":[{"delta":{"content":"a"}}]}`, chatFinish("stop"), "[DONE]"),
		map[string]any{"dialect": "openai-chat", "text": "a"}},
	{"chat, a summary in content parts", sse(chatDelta(`{"content":[{"type":"reasoning","summary":[{"text":"r"}]}]}`), chatPieces("a")[0], chatFinish("stop"), "[DONE]"),
		map[string]any{"text": "a", "reasoning": "r"}},
	{"chat, a summary with bare pieces in it", sse(chatDelta(`{"reasoning":"a","reasoning_details":[{"summary":"a"}]}`), chatDelta(`{"reasoning":"b"}`),
		chatDelta(`{"reasoning":"c","reasoning_details":[{"summary":"c"}]}`), chatFinish("stop"), "[DONE]"), map[string]any{"reasoning": "abc"}},
	{"chat, Gemini's summary as plain reasoning", sse(`{"model":"google/gemini-3","choices":[{"delta":{"reasoning":"r"}}]}`, chatPieces("a")[0], chatPieces("b")[0], chatFinish("stop"),
		`{"usage":{"completion_tokens":102,"completion_tokens_details":{"reasoning_tokens":100}}}`, "[DONE]"), map[string]any{"tpot_ms": 10, "tpot_basis": "visible"}},
	{"responses, one id for all items", sse(`{"type":"response.created"}`,
		`{"type":"response.output_item.added","output_index":0,"item":{"id":"x","type":"function_call","name":"f"}}`,
		`{"type":"response.output_item.added","output_index":1,"item":{"id":"x","type":"function_call","name":"g"}}`,
		`{"type":"response.function_call_arguments.delta","output_index":0,"item_id":"x","delta":"[1]"}`,
		`{"type":"response.function_call_arguments.delta","output_index":1,"item_id":"x","delta":"[2]"}`,
		`{"type":"response.done","response":{"output":[{"id":"x","type":"function_call","name":"f","arguments":"[1]"},{"id":"x","type":"function_call","name":"g","arguments":"[2]"}]}}`),
		map[string]any{"tool_calls": []ToolCall{{Name: "f", Arguments: "[1]"}, {Name: "g", Arguments: "[2]"}}, "findings": []string{}}},
	{"responses, parts restated elsewhere", sse(`{"type":"response.created"}`,
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning"}}`,
		`{"type":"response.reasoning_text.delta","output_index":0,"content_index":0,"delta":"r"}`,
		`{"type":"response.output_item.added","output_index":1,"item":{"type":"message"}}`,
		`{"type":"response.content_part.added","output_index":1,"content_index":1}`,
		`{"type":"response.output_text.delta","output_index":1,"content_index":1,"delta":"a"}`,
		`{"type":"response.completed","response":{"output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"r"}]},`+
			`{"type":"message","content":[{"type":"output_text","text":"a"}]}]}}`),
		map[string]any{"text": "a", "reasoning": "r", "findings": []string{}}},
	{"responses, a call only in the last event", sse(`{"type":"response.created"}`,
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"message"}}`, `{"type":"response.output_text.delta","output_index":0,"delta":"a"}`,
		`{"type":"response.completed","response":{"output":[{"type":"function_call","name":"f","arguments":"{}"},{"type":"message","content":[{"type":"output_text","text":"a"}]}]}}`),
		map[string]any{"text": "a", "tool_calls": []ToolCall{{Name: "f", Arguments: "{}"}}}},
	{"anthropic, omitted thinking", sse(`{"type":"message_start","message":{}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"a"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"b"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":900}}`, `{"type":"message_stop"}`),
		map[string]any{"output_tokens": 900, "tpot_ms": nil}},
	{"gemini, STOP in every event", sse(geminiText("a", "STOP"), geminiText("b", "STOP"), geminiText("c", "MAX_TOKENS")),
		map[string]any{"text": "abc", "finish_reason": "MAX_TOKENS", "findings": []string{}}},
	{"gemini, an unspecified finish", sse(geminiText("a", "FINISH_REASON_UNSPECIFIED")), map[string]any{"finish_reason": nil, "result": "failed"}},
	{"gemini, Code Assist", sse(`{"response":` + geminiText("a", "STOP") + `,"traceId":"t"}`), map[string]any{"dialect": "gemini", "text": "a", "result": "ok"}},
	{"gemini, thoughts inside the output count", sse(geminiText("a", "STOP"),
		`{"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":53,"thoughtsTokenCount":50,"totalTokenCount":58}}`), map[string]any{"output_tokens": 53}},
	{"dashscope, snapshots of a finished choice and of a call", sse(
		`{"request_id":"r","output":{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{"}}]}},{"message":{"content":"x"},"finish_reason":"stop"}]}}`,
		`{"request_id":"r","output":{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls"},`+
			`{"message":{"content":"x"},"finish_reason":"stop"}]}}`),
		map[string]any{"tool_calls": []ToolCall{{Name: "f", Arguments: "{}"}}, "findings": []string{}}},
	{"bedrock converse, omitted thinking", []string{awsFrame("event", "contentBlockDelta", `{"delta":{"reasoningContent":{"signature":"s"}}}`),
		awsFrame("event", "contentBlockDelta", `{"contentBlockIndex":1,"delta":{"text":"a"}}`), awsFrame("event", "contentBlockDelta", `{"contentBlockIndex":1,"delta":{"text":"b"}}`),
		awsFrame("event", "messageStop", `{"stopReason":"end_turn"}`), awsFrame("event", "metadata", `{"usage":{"outputTokens":900}}`)},
		map[string]any{"output_tokens": 900, "tpot_ms": nil}},
	{"bedrock converse, whole with citations", []string{`{"stopReason":"end_turn","output":{"message":{"content":[{"text":"a"},{"citationsContent":{"content":[{"text":"b"}]}}]}}}`},
		map[string]any{"text": "ab"}},
	{"bedrock invoke, choices with a stop_reason", []string{invokeFrame(`{"choices":[{"text":"a","stop_reason":null}]}`),
		invokeFrame(`{"choices":[{"text":"b","stop_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":2,"total_tokens":5},` +
			`"amazon-bedrock-invocationMetrics":{"inputTokenCount":9,"outputTokenCount":2}}`)},
		map[string]any{"text": "ab", "finish_reason": "stop", "input_tokens": 9, "findings": []string{}}},
	{"anthropic, summarised thinking", sse(
		`{"type":"message_start","message":{"model":"claude-opus-4","usage":{"input_tokens":1,"cache_read_input_tokens":9,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"a"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":900}}`, `{"type":"message_stop"}`),
		map[string]any{"input_tokens": 10, "cached_tokens": 9, "output_tokens": 900, "tpot_ms": nil, "tool_calls": []any{map[string]any{"id": "t", "name": "f"}}}},
	{"gemini, array with partial arguments", []string{
		`[{"candidates":[{"content":{"parts":[{"text":"x","thought":true},{"functionCall":{"name":"f","willContinue":true}}]}}]}`,
		`,{"candidates":[{"content":{"parts":[{"functionCall":{"willContinue":true,"partialArgs":[{"jsonPath":"$.a[0].b","stringValue":"x"},` +
			`{"jsonPath":"$.a[0].b","stringValue":"y"},{"jsonPath":"$.n","numberValue":2}]}}]}}]}`,
		`,{"candidates":[{"content":{"parts":[{"functionCall":{}}]},"finishReason":"STOP"}],"usageMetadata":{"candidatesTokenCount":3,"thoughtsTokenCount":50}}]`},
		map[string]any{"dialect": "gemini", "output_tokens": 53, "tpot_ms": 10, "tool_calls": []ToolCall{{Name: "f", Arguments: `{"a":[{"b":"xy"}],"n":2}`}}}},
	{"gemini, blocked prompt", sse(`{"promptFeedback":{"blockReason":"SAFETY"}}`), map[string]any{"dialect": "gemini", "result": "ok", "refusal": "blocked: SAFETY"}},
	{"bedrock converse", []string{
		awsFrame("event", "messageStart", `{}`), awsFrame("event", "contentBlockDelta", `{"delta":{"reasoningContent":{"text":"r"}}}`),
		awsFrame("event", "contentBlockDelta", `{"contentBlockIndex":1,"delta":{"text":"a"},"p":"abc"}`),
		awsFrame("event", "contentBlockStart", `{"contentBlockIndex":2,"start":{"toolUse":{"name":"f"}}}`),
		awsFrame("event", "contentBlockDelta", `{"contentBlockIndex":2,"delta":{"toolUse":{"input":"{}"}}}`),
		awsFrame("event", "messageStop", `{"stopReason":"tool_use"}`), awsFrame("event", "metadata", `{"usage":{"inputTokens":2,"outputTokens":4}}`)},
		map[string]any{"dialect": "bedrock", "text": "a", "reasoning": "r", "finish_reason": "tool_use", "tpot_ms": 10, "tool_calls": []ToolCall{{Name: "f", Arguments: "{}"}}}},
	{"bedrock invoke", []string{invokeFrame(`{"generation":"a"}`),
		invokeFrame(`{"generation":"b","stop_reason":"stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":3,"outputTokenCount":2}}`)},
		map[string]any{"dialect": "bedrock", "text": "ab", "input_tokens": 3, "output_tokens": 2, "result": "ok"}},
	{"bedrock exception", []string{invokeFrame(`{"outputs":[{"text":"a"}]}`), awsFrame("exception", "throttlingException", `{"message":"slow down"}`)},
		map[string]any{"text": "a", "result": "failed", "error": "throttlingException: slow down", "findings": []string{"stream-error"}}},
	{"cohere", sse(`{"type":"message-start","id":"i"}`, `{"type":"tool-plan-delta","delta":{"message":{"tool_plan":"p"}}}`,
		`{"type":"content-delta","index":0,"delta":{"message":{"content":{"text":"a"}}}}`,
		`{"type":"tool-call-start","index":0,"delta":{"message":{"tool_calls":{"id":"c","function":{"name":"f","arguments":"{}"}}}}}`,
		`{"type":"message-end","delta":{"finish_reason":"TOOL_CALL","usage":{"tokens":{"input_tokens":5.0,"output_tokens":3.0}}}}`, "[DONE]"),
		map[string]any{"dialect": "cohere", "response_id": "i", "text": "a", "reasoning": "p", "output_tokens": 3, "findings": []string{}}},
	{"cohere v1", []string{`{"is_finished":false,"event_type":"text-generation","text":"a"}` + "\n",
		`{"is_finished":true,"event_type":"stream-end","finish_reason":"COMPLETE","response":{"text":"a"}}` + "\n"},
		map[string]any{"dialect": "cohere", "text": "a", "finish_reason": "COMPLETE", "result": "ok"}},
	{"sglang, deltas and two choices", sse(
		`{"index":0,"text":"a","meta_info":{"completion_tokens":1}}`, `{"index":1,"text":"x","meta_info":{"completion_tokens":1}}`,
		`{"index":0,"text":"b","meta_info":{"completion_tokens":2,"finish_reason":{"type":"stop"}}}`,
		`{"index":1,"text":"y","meta_info":{"completion_tokens":3,"finish_reason":{"type":"length"}}}`, "[DONE]"),
		map[string]any{"text": "ab", "mode": "delta", "output_tokens": 5, "finish_reason": "stop", "tpot_ms": 40.0 / 3}},
	{"sglang, a batch", []string{`[{"text":"a","meta_info":{"id":"1","completion_tokens":1,"finish_reason":{"type":"stop"}}},` +
		`{"text":"b","meta_info":{"id":"2","prompt_tokens":7,"completion_tokens":2,"finish_reason":{"type":"stop"}}}]`},
		map[string]any{"text": "a", "input_tokens": nil, "output_tokens": 3, "streamed": false, "findings": []string{"coalesced-events"}}},
	{"vllm demo with NUL", []string{`{"text":["a"]}` + "\x00", `{"text":["ab"]}` + "\x00"}, map[string]any{"dialect": "vllm-generate", "text": "ab", "mode": "cumulative"}},
	{"triton, vLLM backend", sse(`{"text_output":"a","finish_reason":"None","num_input_tokens":4,"num_output_tokens":1}`,
		`{"text_output":"bc","finish_reason":"length","num_input_tokens":4,"num_output_tokens":2}`),
		map[string]any{"text": "abc", "input_tokens": 4, "output_tokens": 3, "token_source": "stream", "finish_reason": "length"}},
	{"triton, deltas beside growing log probabilities", sse(`{"text_output":"a","output_log_probs":0.0}`,
		`{"text_output":" b","output_log_probs":[0.0,0.0]}`, `{"text_output":" c","output_log_probs":[0.0,0.0,0.0]}`),
		map[string]any{"text": "a b c", "mode": "delta", "output_tokens": 3}},
	{"triton, not streamed", []string{`{"model_name":"m","text_output":"a b","output_log_probs":0.0}`},
		map[string]any{"dialect": "triton-generate", "model": "m", "text": "a b", "output_tokens": nil, "ttft_ms": nil, "e2e_ms": 101}},
	{"tgi, not streamed", []string{`[{"generated_text":"a"}]`}, map[string]any{"dialect": "tgi", "text": "a", "streamed": false}},
	{"gemini interactions, with thoughts", sse(`{"event_type":"interaction.created","interaction":{"id":"i","model":"m","status":"in_progress"}}`,
		`{"event_type":"step.start","index":0,"step":{"type":"thought"}}`,
		`{"event_type":"step.delta","index":0,"delta":{"type":"thought_summary","content":{"type":"text","text":"r"}}}`,
		`{"event_type":"step.delta","index":1,"delta":{"type":"text","text":"a"}}`, `{"event_type":"step.delta","index":1,"delta":{"type":"text","text":"b"}}`,
		`{"event_type":"interaction.completed","interaction":{"status":"completed","usage":`+
			`{"total_tokens":59,"total_input_tokens":7,"total_output_tokens":2,"total_thought_tokens":50}}}`, "[DONE]"),
		map[string]any{"dialect": "gemini-interactions", "model": "m", "text": "ab", "reasoning": "r", "output_tokens": 52, "reasoning_tokens": 50,
			"tpot_ms": 10, "tpot_basis": "visible", "findings": []string{}}},
	{"gemini interactions, cut", sse(`{"event_type":"step.delta","delta":{"type":"text","text":"a"}}`), map[string]any{"result": "failed"}},
	{"gemini interactions, still running", []string{`{"object":"interaction","status":"in_progress"}`}, map[string]any{"dialect": "unknown"}},
	{"gemini, a stored cache", []string{`{"name":"cachedContents/c","usageMetadata":{"totalTokenCount":4096}}`}, map[string]any{"dialect": "unknown"}},
	{"gemini, speech", sse(geminiSound, geminiSound, `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"candidatesTokenCount":21}}`),
		map[string]any{"ttft_ms": 100, "tpot_ms": 0.5}},
	{"anthropic, a compaction that read the cache", []string{`{"type":"message","stop_reason":"end_turn","content":[{"type":"text","text":"a"}],` +
		`"usage":{"input_tokens":10,"cache_read_input_tokens":0,"cache_creation_input_tokens":5,"output_tokens":1,"iterations":[` +
		`{"type":"compaction","input_tokens":100,"cache_read_input_tokens":900,"output_tokens":40},{"type":"message","input_tokens":10,"output_tokens":1}]}}`},
		map[string]any{"input_tokens": 1015, "cached_tokens": 900, "output_tokens": 41, "reported": map[string]any{"output_tokens": 1, "cache_write_tokens": 5}}},
	{"chat, a rejected prediction", sse(append(chatPieces("a", "b", "c"), chatFinish("stop"),
		`{"usage":{"completion_tokens":33,"completion_tokens_details":{"rejected_prediction_tokens":30},"prompt_tokens_details":{"cache_write_tokens":8}}}`, "[DONE]")...),
		map[string]any{"output_tokens": 33, "tpot_ms": 10, "reported": map[string]any{"cache_write_tokens": 8}}},
	{"chat, sound that ends with its expiry", sse(chatDelta(`{"role":"assistant","audio":{"transcript":"a"}}`), chatDelta(`{"audio":{"data":"AAAA"}}`),
		chatDelta(`{"audio":{"data":"AAAA"}}`), chatDelta(`{"audio":{"expires_at":1}}`), `{"usage":{"completion_tokens":41}}`, "[DONE]"),
		map[string]any{"tpot_ms": 0.5, "finish_reason": nil, "findings": []string{}}},
	{"chat, sound that is cut after its expiry", sse(chatDelta(`{"audio":{"transcript":"a"}}`), chatDelta(`{"audio":{"expires_at":1}}`), chatDelta(`{"audio":{"data":"AAAA"}}`)),
		map[string]any{"findings": []string{"truncated-stream"}}},
	{"chat, given up", sse(chatPieces("a")[0], chatFinish("aborted"), "[DONE]"), map[string]any{"result": "failed", "findings": []string{"stream-error"}}},
	{"completions, ids alone", sse(`{"choices":[{"token_ids":[1]}]}`, `{"choices":[{"token_ids":[2,3],"finish_reason":"stop"}]}`, "[DONE]"),
		map[string]any{"dialect": "openai-completions", "output_tokens": 3, "ttft_ms": 100, "tpot_ms": 5, "findings": []string{}}},
	{"completions, the id of EOS alone", sse(`{"choices":[{"text":"","token_ids":[2],"finish_reason":"stop"}]}`, "[DONE]"),
		map[string]any{"ttft_ms": nil, "findings": []string{"empty-output"}}},
	{"responses, a shell that the client runs and one that the server does", []string{`{"object":"response","status":"completed","output":[` +
		`{"type":"shell_call","call_id":"a","action":{"commands": ["ls"]}},{"type":"shell_call","call_id":"b","environment":{"type":"container_reference"}}]}`},
		map[string]any{"tool_calls": []ToolCall{{new("a"), "shell_call", `{"commands":["ls"]}`}}}},
	{"embeddings", []string{`{"object":"list","data":[],"usage":{"prompt_tokens":1}}`}, map[string]any{"dialect": "unknown", "result": "ok", "input_tokens": nil}},
}

func dialectSamples() (samples []*tape.Exchange) {
	for _, c := range dialectCases {
		samples = append(samples, recorded("/", "", c.chunks...))
	}
	return samples
}

func TestDialectsFromBytesAlone(t *testing.T) {
	for i, x := range dialectSamples() {
		requireHolds(t, dialectCases[i].name, dialectCases[i].want, analyse(t, x))
	}
}

func TestAFailedRequestIsRecognisedByItsPath(t *testing.T) {
	for path, want := range map[string]string{
		"/openai/deployments/d/chat/completions?api-version=1": "openai-chat d", "/v1/completions": "openai-completions ",
		"/v1/messages": "anthropic ", "/v1/messages/count_tokens": "unknown ", "/v1/embeddings": "unknown ",
		"/v1beta/models/g-1:streamGenerateContent?alt=sse": "gemini g-1", "/model/a.b%3A0/converse-stream": "bedrock a.b:0",
		"/v2/models/m/generate_stream": "triton-generate m", "/generate_stream": "tgi ", "/api/generate": "ollama ",
	} {
		x := recorded(path, "{}", `{"error":{"message":"no"}}`)
		x.Response.Status = 429
		r := analyse(t, x)
		if got := r.Dialect + " " + *orEmpty(r.Model); got != want || r.Result != Failed || *r.Error != "HTTP 429: no" || len(r.Findings) > 0 {
			t.Errorf("%s: %s", path, asJSON(t, r))
		}
	}
}

func orEmpty(text *string) *string {
	if text == nil {
		return new("")
	}
	return text
}

func TestPastALimitTheRequestIsNotJudged(t *testing.T) {
	r := analyse(t, chatStream("", append(chatPieces("a"), strings.Repeat(`{"a":`, 600))...))
	if r.Result != Interrupted || !strings.Contains(*r.Error, "limit of 512") || len(r.Findings) > 0 {
		t.Error(asJSON(t, r))
	}
}

func TestBinaryTensorsOverREST(t *testing.T) {
	const head = `{"model_name":"m","outputs":[{"name":"t","datatype":"UINT8","shape":[3],"parameters":{"binary_data_size":3}}]}`
	r := analyse(t, recorded("/v2/models/m/infer", "", head+"{", "\n}"))
	requireHolds(t, "row", map[string]any{"result": "ok", "findings": []string{}, "tensors": []any{map[string]any{"values": []int{'{', '\n', '}'}}}}, r)
}

func TestTensorValuesThatJSONLacks(t *testing.T) {
	const head = `{"outputs":[{"name":"t","datatype":"FP16","shape":[2],"parameters":{"binary_data_size":4}}]}`
	r := analyse(t, recorded("/v2/models/m/infer", "", head+"\x00\xfc\x00\x7e"))
	requireHolds(t, "row", map[string]any{"tensors": []any{map[string]any{"values": []string{"-Infinity", "NaN"}}}}, r)
}
