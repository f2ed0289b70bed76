package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// A scripted exchange has its times in milliseconds. It starts that long after 2026-03-01T00:00Z.
type scripted struct {
	id, path, request string
	start             float64
	labels            map[string]string
	requestID         string
	chunks            []scriptedChunk
	// end defaults to the time of the last chunk.
	end float64
	// status defaults to 200, and outcome to "complete".
	status  int
	outcome string
}

type scriptedChunk struct {
	at   float64
	data string
}

func eventAt(ms float64, payload string) scriptedChunk {
	return scriptedChunk{ms, "data: " + payload + "\n\n"}
}

func textAt(ms float64, text string) scriptedChunk {
	return eventAt(ms, fmt.Sprintf(`{"choices":[{"index":0,"delta":{"content":%q}}]}`, text))
}

const stopEvent = `{"choices":[{"index":0,"delta":{"role":"assistant"},"finish_reason":"stop"}]}`

func usageEvent(output int) string {
	return fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":%d}}`, output)
}

// threeTokens answers after ttft, with a token every 10 ms.
func threeTokens(id string, start, ttft float64) scripted {
	last := ttft + 20
	return scripted{id: id, start: start, chunks: []scriptedChunk{
		textAt(ttft, "one"), textAt(ttft+10, " tw"), textAt(last, "o."), eventAt(last, stopEvent), eventAt(last, usageEvent(3)), eventAt(last, "[DONE]"),
	}}
}

func scriptedRows(exchanges ...scripted) string {
	var out strings.Builder
	type row = map[string]any
	for _, x := range exchanges {
		write := func(kind string, ms float64, r row) {
			r["exchange"], r["kind"], r["offset_ns"] = x.id, kind, int64(math.Round(ms*1e6))
			_ = json.NewEncoder(&out).Encode(r)
		}
		if x.path == "" {
			x.path = "/v1/chat/completions"
		}
		write("request", 0, row{
			"start_unix_ns": 1772323200e9 + int64(x.start*1e6), "method": "POST", "url": "http://127.0.0.1" + x.path, "data": x.request, "labels": x.labels,
		})
		contentType := "application/json"
		if len(x.chunks) == 0 || !strings.HasPrefix(x.chunks[0].data, "{") {
			contentType = "text/event-stream"
		}
		write("response", 0.5, row{"status": cmp.Or(x.status, 200), "headers": []row{{"name": "content-type", "value": contentType}, {"name": "x-request-id", "value": x.requestID}}})
		for _, c := range x.chunks {
			write("chunk", c.at, row{"data": c.data})
			x.end = max(x.end, c.at)
		}
		write("end", x.end, row{"outcome": cmp.Or(x.outcome, "complete")})
	}
	return out.String()
}

func scriptedTape(t *testing.T, exchanges ...scripted) string {
	t.Helper()
	return clitest.WriteFile(t, "tape.jsonl", scriptedRows(exchanges...))
}

func summaryJSON(t *testing.T, args ...string) string {
	t.Helper()
	return clitest.OK(t, append([]string{"analyze", "--format", "json"}, args...)...)
}

// wantValues takes "path=JSON" pairs, apart by spaces. Numbers may be a millionth off.
func wantValues(t *testing.T, document, pairs string) {
	t.Helper()
	for pair := range strings.FieldsSeq(pairs) {
		path, text, _ := strings.Cut(pair, "=")
		got, want := gjson.Get(document, path), gjson.Parse(text)
		same := got.Exists() && got.Get("@ugly").Raw == want.Raw
		if got.Type == gjson.Number && want.Type == gjson.Number {
			same = math.Abs(got.Num-want.Num) <= 1e-6*math.Abs(want.Num)
		}
		if !same {
			t.Errorf("%s is %s, want %s", path, got.Raw, text)
		}
	}
}

func wantRefusal(t *testing.T, message string, args ...string) {
	t.Helper()
	if got := clitest.Run(t, args...); got.Status != 2 || !strings.Contains(got.Stderr, message) {
		t.Errorf("%q: status %d and %q, want 2 and %q", args, got.Status, got.Stderr, message)
	}
}
