package analyze

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func newAnalyzer(t testing.TB, options Options) *Analyzer {
	t.Helper()
	a, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func analyse(t testing.TB, x *tape.Exchange) Request {
	t.Helper()
	return newAnalyzer(t, Options{Text: true, Evidence: true}).Requests(x)[0]
}

// recorded returns an exchange whose chunks come 10 ms apart, from 100 ms.
func recorded(path, request string, chunks ...string) *tape.Exchange {
	x := &tape.Exchange{
		ID: "e", Start: time.Unix(1e9, 0),
		Request:  tape.Request{Offset: tape.At(0), Method: "POST", Target: path, Data: []byte(request)},
		Response: tape.Response{Offset: tape.At(time.Millisecond), Status: 200},
	}
	at := 90 * time.Millisecond
	for _, chunk := range chunks {
		at += 10 * time.Millisecond
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: []byte(chunk)})
	}
	x.End = tape.End{Offset: tape.At(at + time.Millisecond), Outcome: tape.Complete}
	return x
}

// sse frames each payload as an event.
func sse(payloads ...string) []string {
	events := make([]string, len(payloads))
	for i, payload := range payloads {
		events[i] = "data: " + payload + "\n\n"
	}
	return events
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func chatDelta(delta string) string { return `{"choices":[{"index":0,"delta":` + delta + `}]}` }

func chatFinish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

// chatPieces returns a payload for each piece of text.
func chatPieces(pieces ...string) []string {
	payloads := make([]string, len(pieces))
	for i, piece := range pieces {
		payloads[i] = chatDelta(`{"content":` + quoted(piece) + `}`)
	}
	return payloads
}

// chatStream ends the payloads properly.
func chatStream(request string, payloads ...string) *tape.Exchange {
	return recorded("/v1/chat/completions", request, sse(slices.Concat(payloads, []string{chatFinish("stop"), "[DONE]"})...)...)
}

// faults returns the findings above the level of a note.
func faults(r Request) string {
	var ids []string
	for _, c := range Checks() {
		if c.Level != "note" && slices.Contains(r.Findings, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	return strings.Join(ids, " ")
}

const publicCases = "../../shared/cases/public"

// fixtureExchanges returns every exchange in testdata, and the public cases too if they are at hand.
func fixtureExchanges(t testing.TB, withPublic bool) map[string]*tape.Exchange {
	t.Helper()
	paths := []string{"../testdata/servers", "../testdata/faults", "../testdata/metrics"}
	if _, err := os.Stat(publicCases); err == nil && withPublic {
		paths = append(paths, filepath.Join(publicCases, "streams"))
	}
	exchanges := map[string]*tape.Exchange{}
	for e, err := range input.Read(t.Context(), paths, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		exchanges[fmt.Sprint(filepath.Base(e.File), "#", e.Index)] = e.Exchange.Clone()
	}
	return exchanges
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
