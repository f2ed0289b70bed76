package dialect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

func parsed(t *testing.T, text string) jsonview.Value {
	t.Helper()
	var doc jsonview.Doc
	if err := doc.Parse([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return doc.Root()
}

// factsOf spells out the facts of the payloads, leaving out the kinds that no test here looks at.
func factsOf(d *Dialect, payloads ...string) []string {
	var reader Reader
	reader.Reset(d)
	var lines []string
	for _, payload := range payloads {
		for _, f := range reader.Read(&framing.Event{Data: []byte(payload)}) {
			switch f.Kind {
			case Piece:
				lines = append(lines, fmt.Sprintf("%s %d: %s", f.Channel.Type, f.Channel.Choice, f.AppendText(nil)))
			case Snapshot:
				lines = append(lines, "whole: "+f.Value.Text())
			case ToolCall:
				lines = append(lines, fmt.Sprintf("call %s %s", f.Call.ID, f.Call.Name))
			case Finish:
				lines = append(lines, "finish "+f.Text)
			case Failure:
				lines = append(lines, "failure: "+f.Text)
			case End:
				lines = append(lines, "end")
			default:
			}
		}
	}
	return lines
}

func TestEachDialectIsRecognisedAndDecoded(t *testing.T) {
	cases := map[string]struct{ payloads, want []string }{
		"openai-chat": {
			[]string{`{"choices":[{"index":1,"delta":{"reasoning":"r","content":"a"}}]}`,
				`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`, Done},
			[]string{"reasoning 1: r", "text 1: a", "call c f", "tool arguments 0: {}", "finish tool_calls", "end"},
		},
		"openai-completions": {[]string{`{"choices":[{"text":"a","finish_reason":"None"}]}`}, []string{"text 0: a"}},
		"openai-responses": {
			[]string{`{"type":"response.reasoning_summary_text.delta","delta":"r"}`, `{"type":"response.output_text.done","text":"a"}`,
				`{"type":"response.failed","response":{"status":"failed","error":{"message":"no"}}}`},
			[]string{"reasoning summary 0: r", "whole: a", "failure: no", "finish failed", "end"},
		},
		"anthropic": {
			[]string{`{"type":"message","stop_reason":"tool_use","content":[{"type":"tool_use","id":"c","name":"f","input":{"a": 1}}]}`},
			[]string{"call c f", `tool arguments 0: {"a":1}`, "finish tool_use"},
		},
		"gemini": {
			[]string{`{"candidates":[{"content":{"parts":[{"text":"r","thought":true},{"text":"a"}]},"finishReason":1}]}`},
			[]string{"reasoning summary 0: r", "text 0: a", "finish 1"},
		},
		"gemini-interactions": {
			[]string{`{"event_type":"step.start","step":{"type":"function_call","id":"c","name":"f","arguments":{}}}`,
				`{"event_type":"step.delta","delta":{"type":"arguments_delta","arguments":"{}"}}`,
				`{"event_type":"interaction.completed","interaction":{"status":"failed","steps":[{"type":"function_call","name":"f"}]}}`},
			[]string{"call c f", "tool arguments 0: {}", "failure: the interaction's status is failed", "finish failed", "end"},
		},
		"bedrock":         {[]string{`{"contentBlockDelta":{"delta":{"text":"a"}}}`, `{"metadata":{}}`}, []string{"text 0: a", "end"}},
		"cohere":          {[]string{`{"type":"message-end","delta":{"finish_reason":"ERROR"}}`}, []string{"finish ERROR", `failure: the finish reason is "ERROR"`, "end"}},
		"ollama":          {[]string{`{"response":"a","done":true,"done_reason":"stop"}`}, []string{"text 0: a", "finish stop", "end"}},
		"llamacpp":        {[]string{`{"content":"a","stop":true,"stop_type":"eos"}`}, []string{"text 0: a", "finish eos"}},
		"tgi":             {[]string{`{"token":{"text":"</s>","special":true},"generated_text":"a"}`}, []string{"whole: a", "finish ", "end"}},
		"sglang":          {[]string{`{"text":"a","meta_info":{"finish_reason":{"type":"abort","message":"no"}}}`}, []string{"text 0: a", "failure: no", "finish abort"}},
		"vllm-generate":   {[]string{`{"text":["a","b"]}`}, []string{"text 0: a", "text 1: b"}},
		"dashscope":       {[]string{`{"request_id":"r","output":{"text":"a","finish_reason":"null"}}`}, []string{"text 0: a"}},
		"triton-generate": {[]string{`{"text_output":"a","sequence_index":[2]}`}, []string{"text 2: a"}},
		"kserve-rest":     {[]string{`{"outputs":[{"name":"text_output","datatype":"BYTES","shape":[1],"data":["a"]}]}`}, []string{"text 0: a"}},
	}
	for _, d := range all {
		if d.Split != nil {
			continue // its messages are not JSON
		}
		if d == openaiRealtime || d == geminiLive {
			continue // a socket is recognised by both sides' messages: see analyze/socket_test.go
		}
		c, ok := cases[d.Name]
		if !ok {
			t.Errorf("%s has no case", d.Name)
			continue
		}
		if OfEvent(parsed(t, c.payloads[0])) != d {
			t.Errorf("%s is not recognised", d.Name)
		}
		if got := factsOf(d, c.payloads...); !slices.Equal(got, c.want) {
			t.Errorf("%s:\nwant %q\n got %q", d.Name, c.want, got)
		}
	}
}

func TestEachDialectReadsItsOwnErrorEvent(t *testing.T) {
	for _, d := range all {
		_, payload, _ := strings.Cut(d.ErrorEvent(`a "quoted" cause`), "data: ")
		if got := factsOf(d, payload); !slices.Equal(got, []string{`failure: a "quoted" cause`}) {
			t.Errorf("%s: %q", d.Name, got)
		}
	}
}

func TestRequestsSpellTheirSettingsInManyWays(t *testing.T) {
	for _, c := range []struct{ target, body, want string }{
		{"/v1/completions", `{"model":"m","prompt":["a","b"],"n":2,"max_tokens":5}`, "m 5 4 "},
		{"/v1/completions", `{"prompt":[1,2,3],"max_tokens":-1}`, " 0 1 "},
		{"/v1beta/models/g:generateContent?key=k", `{"contents":[{"parts":[{"text":"a"},{"text":"b"}]}],"generationConfig":{"maxOutputTokens":7,"candidateCount":3}}`, "g 7 3 ab"},
		{"/model/a.b%3A0/converse", `{"messages":[{"role":"user","content":[{"text":"q"}]},{"role":"assistant","content":"r"}],"inferenceConfig":{"maxTokens":9}}`, "a.b:0 9 1 q"},
		{"/generate", `{"inputs":"p","parameters":{"max_new_tokens":2,"best_of":2}}`, " 2 2 p"},
	} {
		r := NewRequest(c.target, parsed(t, c.body))
		if got := fmt.Sprintf("%s %d %d %s", r.Model(), r.MaxTokens(), r.Generations(), r.AppendPrompt(nil)); got != c.want {
			t.Errorf("%s %s: want %q, got %q", c.target, c.body, c.want, got)
		}
	}
}
