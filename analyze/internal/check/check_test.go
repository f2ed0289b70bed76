package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	recorded    = streamtest.Recorded
	sse         = streamtest.SSE
	events      = streamtest.Events
	quoted      = streamtest.Quoted
	endedBy     = streamtest.EndedBy
	chatDelta   = streamtest.ChatDelta
	chatFinish  = streamtest.ChatFinish
	chatPieces  = streamtest.ChatPieces
	chatStream  = streamtest.ChatStream
	geminiText  = streamtest.GeminiText
	invokeFrame = streamtest.InvokeFrame
)

// A checkCase is an exchange with the ids that it must get above the level of a note, and no others.
type checkCase struct {
	name, want string
	exchange   *tape.Exchange
}

// faults returns the ids of the findings above the level of a note, and their evidence.
func faults(x *tape.Exchange) (ids string, evidence []check.Evidence) {
	check.Each(new(stream.Reader).Read(x)[0], func(c *check.Check, found *check.Evidence) {
		if c.Level != check.Note {
			ids += " " + c.ID
			evidence = append(evidence, *found)
		}
	})
	return strings.TrimSpace(ids), evidence
}

func runCases(t *testing.T, cases []checkCase) {
	t.Helper()
	for _, c := range cases {
		if got, evidence := faults(c.exchange); got != c.want {
			t.Errorf("%s: want %q, got %q: %+v", c.name, c.want, got, evidence)
		}
	}
}

func call(fields, arguments string) string {
	return chatDelta(`{"tool_calls":[{` + fields + `"function":{"arguments":` + quoted(arguments) + `}}]}`)
}

func firstCall(fields, arguments string) string {
	return strings.Replace(call(fields, arguments), `"function":{`, `"function":{"name":"f",`, 1)
}

// callStream returns a chat of the payloads, which then finishes for its calls.
func callStream(request string, payloads ...string) *tape.Exchange {
	return finishedBy("tool_calls", request, payloads...)
}

func finishedBy(reason, request string, payloads ...string) *tape.Exchange {
	return recorded("/v1/chat/completions", request, sse(slices.Concat(payloads, []string{chatFinish(reason), "[DONE]"})...)...)
}

func changed(x *tape.Exchange, change func(*tape.Exchange)) *tape.Exchange {
	change(x)
	return x
}

// retimed sets the time of each chunk, in milliseconds.
func retimed(x *tape.Exchange, at func(chunk int) float64) *tape.Exchange {
	for i := range x.Chunks {
		x.Chunks[i].Offset = tape.At(time.Duration(at(i) * 1e6))
		x.End.Offset = x.Chunks[i].Offset
	}
	return x
}

func untimed(x *tape.Exchange) *tape.Exchange {
	for i := range x.Chunks {
		x.Chunks[i].Offset = tape.Offset{}
	}
	return x
}

func said(text string) *tape.Exchange {
	return chatStream("", chatPieces(strings.Split(text, "/")...)...)
}

func manyWords(n int) []string {
	var pieces []string
	for i := range n {
		pieces = append(pieces, fmt.Sprint(" w", i))
	}
	return chatPieces(pieces...)
}

func anthropicStream(middle ...string) *tape.Exchange {
	return events(slices.Concat([]string{`{"type":"message_start","message":{}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a"}}`},
		middle, []string{`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`})...)
}

func responsesStream(middle ...string) *tape.Exchange {
	return events(slices.Concat([]string{`{"type":"response.created","sequence_number":0}`,
		`{"type":"response.output_item.added","output_index":0,"sequence_number":5,"item":{"type":"message"}}`,
		`{"type":"response.content_part.added","output_index":0}`, `{"type":"response.output_text.delta","output_index":0,"delta":"a"}`},
		middle, []string{`{"type":"response.output_item.done","output_index":0,"item":{"type":"message"}}`,
			`{"type":"response.completed","response":{"status":"completed"}}`})...)
}

func tgiStream(whole string) *tape.Exchange {
	return events(`{"token":{"text":"One two three."}}`, `{"token":{"text":"END"},"generated_text":`+quoted(whole)+`}`)
}

func llamacppReply(timings string) *tape.Exchange {
	return events(`{"content":"a","stop":true,"timings":{` + timings + `}}`)
}

func TestChecksAndTheirLookAlikes(t *testing.T) {
	hello := chatPieces("Hello")[0]
	runCases(t, []checkCase{
		{"a provisional replacement character", "cumulative-text", said("Un caf/Un caf\ufffd/Un café noir/Un café noir ici")},
		{"a trimmed stop string", "cumulative-text", said("The owl/The owl turns/The owl turns its head END/The owl turns its head")},
		{"snapshots decoded anew", "cumulative-text", said("We/We all/We all think/We all think we/We all think we do/We all think we do n/We all think we don't/We all think we don't know")},
		{"a last snapshot that is stripped", "cumulative-text", said(" The/ The owl/ The owl turns/ The owl turns its head /The owl turns its head")},
		{"a few characters said again, among tokens", "mixed-mode", said("今天/天气/很好/今天天气很好啊/我们/走吧")},
		{"the same among bursts", "", said("今天天气/很好/今天天气很好啊/我们一起去河边走/走吧")},
		{"indentation and a rule, cut anywhere", "", said(" /   # ------/----\n   /      /   return total\n")},
		{"a stripped answer at the end", "repeated-final-text", said("\n\nThe owl/ turns its/ head./The owl turns its head.")},
		{"a line said twice", "", said("\nThe owl/ turns its/ head.\n/The owl turns its head.")},
		{"cumulative digits", "cumulative-text", said("1/1, 2/1, 2, 3/1, 2, 3, 4/1, 2, 3, 4, 5/1, 2, 3, 4, 5, 6")},
		{"lines that extend each other", "", said("the house\n/the house that Jack\n/the house that Jack built\n")},
		{"numbered lines", "", said("Processing item number 1/Processing item number 2/Processing item number 3")},
		{"growing markup before a heading", "", said("#/##/## A heading about owls/ and more")},
		{"digits in pairs", "", said("1/1/2/2/3/3/4/4")},
		{"thinking that restates itself", "", chatStream("", chatDelta(`{"reasoning":"Check the sum"}`), chatDelta(`{"reasoning":". Check"}`), chatDelta(`{"reasoning":" the sum"}`), hello)},

		{"fragments with no index", "tool-call-index", callStream("", firstCall(`"id":"a",`, `{"x"`), call("", `:1}`))},
		{"whole calls with no index", "", callStream("", firstCall(`"id":"a",`, `{}`), firstCall(`"id":"b",`, `{}`), firstCall(`"id":"c",`, `{"x":1}`))},
		{"whole calls with no index and no id", "malformed-tool-call", callStream("", firstCall("", `{}`), firstCall("", `{"x":1}`))},
		{"repeated and empty ids", "", callStream("", firstCall(`"index":1,"id":"a",`, `{"x"`), call(`"index":1,"id":"a",`, `:1`), call(`"index":1,"id":"",`, `}`))},
		{"growing objects", "cumulative-tool-arguments", callStream("", firstCall(`"index":0,"id":"a",`, `{"x":"a"}`), call(`"index":0,`, `{"x":"ab","y":1}`))},
		{"self-similar arguments", "", callStream("", firstCall(`"index":0,"id":"a",`, `{"a":`), call(`"index":0,`, `{"a":`), call(`"index":0,`, `{"a":1}}}`))},
		{"arguments cut by a limit", "", events(firstCall(`"index":0,`, `{"x`), chatFinish("length"), "[DONE]")},
		{"arguments cut by a hang-up", "", endedBy(tape.ClientClosed, events(firstCall(`"index":0,`, `{"x`)))},

		{"response.failed", "stream-error", events(`{"type":"response.created"}`, `{"type":"response.failed","response":{"status":"failed"}}`)},
		{"a bare error under 200", "stream-error", recorded("/v1/chat/completions", "", `{"error":"no"}`)},
		{"the old error field", "stream-error", recorded("/completion", "", `error: {"message":"no"}`+"\n\n")},
		{"the word error", "", chatStream("", `{"error":null,"choices":[{"delta":{"content":"\"error\": 1"}}]}`)},

		{"a finish for an error", "stream-error", events(hello, chatFinish("error"), "[DONE]")},
		{"a framework's detail", "stream-error", recorded("/v1/chat/completions", "", `{"detail":"no"}`)},
		{"a gateway's code", "stream-error", events(hello, `{"code":500,"msg":"no"}`)},
		{"a gateway's code for success", "", chatStream("", `{"code":200,"msg":"queued"}`, hello)},
		{"MiniMax's status", "stream-error", recorded("/v1/chat/completions", "", `{"choices":null,"base_resp":{"status_code":1008,"status_msg":"no balance"}}`)},
		{"a bare error after events", "stream-error", recorded("/", "", sse(geminiText("a", ""))[0], "{\n  \"error\": {\n    \"message\": \"no\"\n  }\n}\n")},
		{"two functions on one index", "tool-call-index", callStream("", firstCall(`"index":0,`, `{"x":1}`), strings.Replace(firstCall(`"index":0,`, `{"y":1}`), `"f"`, `"g"`, 1))},
		{"placeholder calls", "", chatStream("", hello, call(`"id":"",`, ""), call(`"id":"",`, ""))},
		{"a cut call that is said to be finished", "", callStream(`{"max_tokens":9}`, firstCall(`"index":0,"id":"a",`, `{"x`), `{"usage":{"completion_tokens":9}}`)},
		{"Gemini's output after its last finish", "data-after-end", events(geminiText("a", "STOP"), geminiText("b", ""))},
		{"a ping after a chat's end", "", events(hello, chatFinish("stop"), "[DONE]", `{"type":"ping"}`)},
		{"an unknown event before the start", "", events(`{"type":"response.metadata"}`, `{"type":"response.created"}`, `{"type":"response.incomplete","response":{"status":"incomplete"}}`)},
		{"a resumed response", "", recorded("/v1/responses/r?stream=true&starting_after=7", "", sse(`{"type":"response.output_text.delta","delta":"b"}`,
			`{"type":"response.output_text.done","text":"ab"}`, `{"type":"response.completed","response":{"status":"completed"}}`)...)},
		{"a total with thinking in it", "", chatStream(`{"reasoning_effort":"low"}`, hello, `{"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":99}}`)},
		{"usage with no output count", "", chatStream(`{"stream_options":{"include_usage":true}}`, hello, `{"usage":{"prompt_tokens":5}}`)},
		{"a saved stream with its end trimmed", "", untimed(recorded("/", "", sse(geminiText("a", ""))[0], "data: "+geminiText("b", "STOP")+"\n"))},
		{"a saved stream cut between lines", "truncated-stream", untimed(recorded("/", "", "data: "+geminiText("a", "")+"\n"))},
		{"a recording whose last event is unfinished", "truncated-stream", recorded("/", "", "data: "+geminiText("a", "STOP")+"\n")},
		{"an agent's frames", "", recorded("/agents/a/agentAliases/b/sessions/c/text", "", invokeFrame("plain words"))},

		{"invalid UTF-8", "malformed-event", chatStream("", chatDelta("{\"content\":\"\xff\"}"))},
		{"an unframed sentinel", "malformed-event", recorded("/", "", append(sse(hello, chatFinish("stop")), "[DONE]\n\n")...)},
		{"single newlines", "malformed-event", recorded("/", "", "data: "+hello+"\ndata: "+chatFinish("stop")+"\ndata: [DONE]\n\n")},
		{"data over several lines", "", chatStream("", strings.Replace(hello, `[`, "[\ndata: ", 1))},
		{"no blank line at the very end", "missing-terminator", recorded("/", "", append(sse(hello, chatFinish("stop")), "data: [DONE]\n")...)},
		{"an empty body", "truncated-stream", recorded("/v1/chat/completions", "")},
		{"a gap in the recording", "", changed(events(hello, `{"cho`), func(x *tape.Exchange) { x.Losses = []tape.Loss{{Error: "disk full"}} })},

		{"a second start", "event-order", anthropicStream(`{"type":"message_start","message":{}}`)},
		{"a delta of the wrong type", "event-order", anthropicStream(`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"b"}}`)},
		{"a delta for a closed block", "event-order", anthropicStream(`{"type":"content_block_stop","index":0}`, `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"b"}}`)},
		{"an unknown event", "", anthropicStream(`{"type":"novelty"}`)},
		{"a falling sequence number", "event-order", responsesStream(`{"type":"response.in_progress","sequence_number":3}`)},
		{"interleaved items", "", responsesStream(`{"type":"response.output_item.added","output_index":1,"item":{"type":"message"}}`,
			`{"type":"response.content_part.added","output_index":1}`, `{"type":"response.output_text.delta","output_index":1,"delta":"x"}`,
			`{"type":"response.output_text.delta","output_index":0,"delta":"b"}`, `{"type":"response.output_item.done","output_index":1,"item":{"type":"message"}}`)},
		{"a repeated SSE id", "duplicate-event", recorded("/", "", "id: 1\n"+sse(hello)[0], "id: 2\n"+sse(hello)[0], "id: 2\n"+sse(hello)[0], sse(chatFinish("stop"))[0], "data: [DONE]\n\n")},
		{"a constant SSE id", "", recorded("/", "", "id: 1\n"+sse(hello)[0], "id: 1\n"+sse(hello)[0], sse(chatFinish("stop"))[0], "data: [DONE]\n\n")},
		{"output after the finish", "data-after-end", events(hello, chatFinish("stop"), hello, "[DONE]")},
		{"a comment after the end", "", recorded("/", "", append(sse(hello, chatFinish("stop"), "[DONE]"), ": bye\n\n")...)},

		{"a prompt in front of TGI's text", "", tgiStream("Count: One two three.END")},
		{"a stop string trimmed from it", "", tgiStream("One two three.")},
		{"other words in it", "final-text-mismatch", tgiStream("One too three.END")},
		{"a total that is too low", "usage-mismatch", chatStream("", hello, `{"usage":{"prompt_tokens":5,"completion_tokens":5,"total_tokens":5}}`)},
		{"a total with an image in it", "", chatStream(`{"messages":[{"content":[{"type":"image_url"}]}]}`, hello, `{"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":99}}`)},

		{"a closing think tag alone", "special-token-leak", chatStream("", chatPieces("Hm.</think>Yes.")...)},
		{"a balanced think block", "", chatStream("", chatPieces("<think>Hm.</think>Yes.")...)},
		{"special tokens asked for", "", chatStream(`{"skip_special_tokens":false}`, chatPieces("Yes.<|im_end|>")...)},
		{"a marker that the prompt mentions", "", chatStream(`{"messages":[{"content":"What is \u003c|im_end|>?"}]}`, chatPieces("<|im_end|> ends a turn.")...)},
		{"seven words with no spaces", "lost-spaces", said("it/is/a/bird/of/the/hills")},
		{"a URL", "", chatStream("", chatPieces(strings.Fields("https :// www . example . org / in / the / garden / of / a / house / by / an / old / mill")...)...)},
		{"a replacement character from the prompt", "", chatStream(`{"prompt":"fix \ufffd"}`, chatPieces("a \ufffd b")...)},
		{"the prompt, asked for", "", recorded("/", `{"inputs":"A prompt of twenty letters","parameters":{"return_full_text":true}}`, `{"generated_text":"A prompt of twenty letters on"}`)},
		{"an Ollama load call", "", recorded("/", "", `{"created_at":"","response":"","done":true,"done_reason":"load"}`)},

		{"a rate that does not fit", "timing-mismatch", llamacppReply(`"predicted_n":10,"predicted_ms":50,"predicted_per_second":100`)},
		{"a rate over n-1", "", llamacppReply(`"predicted_n":3,"predicted_ms":50,"predicted_per_second":40`)},
		{"a rate with the cache in it", "", llamacppReply(`"prompt_n":10,"cache_n":90,"prompt_ms":50,"prompt_per_second":2000`)},
		{"a claim above the clock", "timing-mismatch", llamacppReply(`"prompt_n":1,"prompt_ms":500`)},
		{"a burst of reads", "buffered-stream", retimed(chatStream("", manyWords(40)...), func(i int) float64 { return 5000 + 0.02*float64(i) })},
		{"a fast server after a slow start", "", retimed(chatStream("", manyWords(40)...), func(i int) float64 { return 5000 + 0.5*float64(i) })},
		{"a silence before the end", "stall", changed(chatStream("", manyWords(5)...), func(x *tape.Exchange) { x.End.Offset = tape.At(time.Minute) })},
		{"a silence with pings", "", retimed(anthropicStream(`{"type":"ping"}`), func(i int) float64 { return []float64{0, 0, 0, 15e3, 30e3, 30e3, 30e3}[i] })},
		{"evenly slow output", "", retimed(chatStream("", manyWords(5)...), func(i int) float64 { return 12e3 * float64(i) })},
		{"a client that blocks", "slow-client", changed(chatStream("", hello), func(x *tape.Exchange) { x.End.Blocked = new(100 * time.Millisecond) })},
	})
}

func TestExcerptsShowTheFault(t *testing.T) {
	opening, padding := "An owl turns its head because its eyes ", quoted(strings.Repeat("x", 300))
	for want, x := range map[string]*tape.Exchange{
		"must not move": events(`{"token":{"text":"` + opening + `cannot move"},"generated_text":"` + strings.Repeat("Why is that? ", 9) + opening + `must not move"}`),
		`"error":"no"`:  chatStream("", `{"a":`+padding+`,"error":"no","b":`+padding+`}`),
	} {
		if _, evidence := faults(x); len(evidence) == 0 || !strings.Contains(evidence[0].Excerpt, want) {
			t.Errorf("want %s in %+v", want, evidence)
		}
	}
}

func TestChecksAreDocumentedAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range check.All {
		if seen[c.ID] || c.Summary == "" || c.Explanation == "" || c.Blame == "" || c.Remedy == "" {
			t.Errorf("%+v", c)
		}
		seen[c.ID] = true
	}
}
