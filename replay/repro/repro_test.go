package repro

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func delta(choice int, fields string) string {
	return fmt.Sprintf(`data: {"choices":[{"index":%d,"delta":{%s}}]}`+"\n\n", choice, fields)
}

func call(index int, name, arguments string) string {
	if name == "" {
		return fmt.Sprintf(`{"index":%d,"function":{"arguments":%q}}`, index, arguments)
	}
	return fmt.Sprintf(`{"index":%d,"id":"c%[1]d","function":{"name":%q,"arguments":%q}}`, index, name, arguments)
}

func calls(list ...string) string { return delta(0, `"tool_calls":[`+strings.Join(list, ",")+`]`) }

func finish(choice int, reason string) string {
	return fmt.Sprintf(`data: {"choices":[{"index":%d,"delta":{},"finish_reason":%q}]}`+"\n\n", choice, reason)
}

func chat(events ...string) *tape.Exchange {
	x := &tape.Exchange{ID: "e", Request: tape.Request{Method: "POST", Target: "/v1/chat/completions"}, End: tape.End{Outcome: tape.Complete}}
	for _, e := range slices.Concat([]string{delta(0, `"role":"assistant"`)}, events) {
		x.Chunks = append(x.Chunks, tape.Chunk{Data: []byte(e)})
	}
	return x
}

func reproduce(t *testing.T, bug string, x *tape.Exchange) *Result {
	t.Helper()
	options := Options{
		Command: func(url string) ([]string, []string) {
			return []string{os.Args[0]}, []string{"BUG=" + bug, "URL=" + url, "GORACE=atexit_sleep_ms=0"}
		},
		Timeout:  time.Minute,
		Budget:   5 * time.Minute,
		Progress: func(string) {},
	}
	result, err := Run(t.Context(), func(yield func(*tape.Exchange, error) bool) { yield(x, nil) }, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTriggerIsWhatTheClientPassesWithout(t *testing.T) {
	const done = "data: [DONE]\n\n"
	text := delta(0, `"content":"Hi"`) + delta(0, `"content":" there"`)
	callsEnd := finish(0, "tool_calls") + done
	parallel := []string{
		calls(call(0, "tide", "")), calls(call(1, "moon", "")),
		calls(call(0, "", `{"port":`)), calls(call(1, "", `{"day":`)), calls(call(0, "", `"Oban"}`)), calls(call(1, "", `3}`)),
		calls(call(2, "clock", "{}")), callsEnd,
	}
	cut := chat(text)
	cut.End.Outcome = tape.UpstreamError
	refused := &tape.Exchange{ID: "e", Request: cut.Request, Response: tape.Response{Status: 429}, End: tape.End{Outcome: tape.Complete}}
	refused.Request.Data = []byte(`{"stream":true}`)
	unknownEvent := "data: nonsense\n\n"

	for _, c := range []struct {
		bug  string
		x    *tape.Exchange
		says string
	}{
		{"joins-arguments", chat(parallel...), `when the response has a second tool call ("moon").`},
		{"joins-arguments", chat(calls(call(0, "tide", "{}"), call(1, "moon", "{}")), callsEnd), `when the list "tool_calls" of event 2 has more than one entry.`},
		{"parses-each-piece", chat(parallel...), `when the arguments of the call of "tide" come in 2 pieces.`},
		{"no-tools", chat(parallel...), "when the response has a tool call."},
		{"none", chat(calls(call(0, "tide", `{"a":`)), callsEnd), `when the arguments of the call of "tide" are "{\"a\":".`},
		{"one-choice", chat(text, delta(1, `"content":"Yo"`), finish(0, "stop"), finish(1, "stop"), done), "when the response has more than one choice."},
		{"no-reasoning", chat(delta(0, `"reasoning":"Hm"`), text, finish(0, "stop"), done), "when the response has reasoning."},
		{"no-tabs", chat(text, delta(0, `"content":"a\tb"`), finish(0, "stop"), done), `when the text is "a\tb".`},
		{"none", chat(text), "when the stream stops before its last event."},
		{"none", chat(text, `data: {"error":"busy"}`+"\n\n"), "is `data: {\"error\":\"busy\"}`."},
		{"none", cut, "when the connection is cut before the response ends."},
		{"none", refused, "when the server answers with status 429."},
		{"none", chat(text, unknownEvent, finish(0, "stop"), done), "is `data: nonsense`."},
		{"none", chat(text, done), "when the stream has no finish reason."},
		// No removal brings text.
		{"needs-text", chat(finish(0, "stop"), done), "No trigger was found whose removal makes it pass."},
	} {
		t.Run(c.bug, func(t *testing.T) {
			t.Parallel()
			if got := reproduce(t, c.bug, c.x); !strings.HasSuffix(got.Summary, c.says) || len(got.Tape) != 1 {
				t.Errorf("got %q, want the ending %q\n%s", got.Summary, c.says, strings.Join(got.Notes, "\n"))
			}
		})
	}
}

func TestMinimizeLeavesNothingThatCanGo(t *testing.T) {
	items := make([]int, 100)
	for i := range items {
		items[i] = i
	}
	got := minimize(items, func(kept []int) bool { return slices.Contains(kept, 17) && slices.Contains(kept, 80) })
	if !slices.Equal(got, []int{17, 80}) {
		t.Errorf("got %v", got)
	}
}
