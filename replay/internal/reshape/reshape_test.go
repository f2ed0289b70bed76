package reshape

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func chunkTexts(x *tape.Exchange) (texts []string) {
	for _, c := range x.Chunks {
		texts = append(texts, string(c.Data))
	}
	return texts
}

func parse(t *testing.T, chunks ...string) Response {
	t.Helper()
	x := &tape.Exchange{End: tape.End{Outcome: tape.Complete}}
	for _, c := range chunks {
		x.Chunks = append(x.Chunks, tape.Chunk{Data: []byte(c)})
	}
	s, err := Parse(x)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func apply(t *testing.T, r Response, names string, seed uint64) *tape.Exchange {
	t.Helper()
	x, err := Apply(r.Exchange(), strings.Fields(names), seed)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func textEvent(text string) string { return `data: {"text_output":"` + text + `"}` + "\n\n" }

func messagesOf(x *tape.Exchange) (messages []string) {
	for m := range framing.OpenSocket(x).Messages() {
		messages = append(messages, fmt.Sprint(m.FromClient, m.At, m.Opcode, string(m.Data)))
	}
	return messages
}

func TestEveryFixtureGoesBackTogetherWithItsBoundaries(t *testing.T) {
	files, _ := filepath.Glob("../../../testdata/*/*-*")
	for e, err := range input.Read(t.Context(), files, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		s, err := Parse(e.Exchange)
		if framing.IsSocket(e.Exchange) { // its messages are kept, and not how they were packed
			if got, want := messagesOf(s.Exchange()), messagesOf(e.Exchange); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %v: got %q, want %q", e.File, err, got, want)
			}
			continue
		}
		if got, want := chunkTexts(s.Exchange()), chunkTexts(e.Exchange); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v: got %q, want %q", e.File, err, got, want)
		}
	}
}

func TestShapes(t *testing.T) {
	s := parse(t, "data: \"\\u00e9\\\\u00e9\"\n\n", "data: 2\n\n")
	for names, want := range map[string][]string{
		"crlf no-space":        {"data:\"\\u00e9\\\\u00e9\"\r\n\r\n", "data:2\r\n\r\n"},
		"bytes merge":          strings.Split(string(s.Exchange().Body()), ""),
		"merge":                {string(s.Exchange().Body())},
		"comments":             {": keep-alive\n\n", string(s.Events[0].Raw), ": keep-alive\n", "data: 2\n\n"},
		"split-characters":     {"data: \"\xc3", "\xa9\\\\u00e9\"\n\n", "data: 2\n\n"},
		"split-line-ends crlf": {"data: \"\\u00e9\\\\u00e9\"\r", "\n", "\r", "\n", "data: 2\r", "\n", "\r", "\n"},
	} {
		if got := chunkTexts(apply(t, s, names, 0)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
	split := func(seed uint64) *tape.Exchange { return apply(t, s, "split", seed) }
	if x := split(1); len(x.Chunks) != 4 || !bytes.Equal(x.Body(), s.Exchange().Body()) || !reflect.DeepEqual(x, split(1)) || reflect.DeepEqual(x, split(2)) {
		t.Errorf("split gave %q, and %q with another seed", chunkTexts(x), chunkTexts(split(2)))
	}
}

func TestFuseKeepsTheText(t *testing.T) {
	event := textEvent
	s := parse(t, event("a"), event("b"), event(`\n`), event("d"), event("e"))
	got := chunkTexts(s.Fuse(func(i int) bool { return i == 1 || i == 3 }).Exchange())
	if want := []string{event(`ab\n`), event("de")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFaults(t *testing.T) {
	r := parse(t, "\ufeff"+textEvent("a"), textEvent(`\n`), textEvent("c"), textEvent("d"))
	want := []string{"\ufeff" + textEvent("a"), textEvent(`a\n`), textEvent(`a\nc`), textEvent(`a\ncd`)}
	if got := chunkTexts(apply(t, r, "cumulative", 0)); !slices.Equal(got, want) {
		t.Errorf("cumulative: got %q, want %q", got, want)
	}
	if x := apply(t, r, "cut", 0); x.End.Outcome != tape.UpstreamError || bytes.HasSuffix(x.Body(), []byte("\n")) {
		t.Errorf("cut: got %q and %s", x.Body(), x.End.Outcome)
	}
	if x := apply(t, r, "error", 0); !bytes.HasSuffix(x.Body(), []byte(`data: {"error":"tokentape made this error"}`+"\n\n")) {
		t.Errorf("error: got %q", x.Body())
	}
}

func TestWithoutDropsACallAndTheEventThatClosesIt(t *testing.T) {
	events := []string{
		`{"type":"message_start","message":{}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"first"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"b","name":"second"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"message_stop"}`,
	}
	r := parse(t, events...)
	got := chunkTexts(r.Without(func(c dialect.Channel) bool { return c == r.Calls[1].Channel }).Exchange())
	if want := slices.Concat(events[:3], events[6:]); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestQuadraticResponseIsMadeAsItIsTakenOrRefused(t *testing.T) {
	// Made cumulative, this is 200 MB.
	r := parse(t, slices.Repeat([]string{textEvent(strings.Repeat("word ", 20))}, 2000)...)
	for _, names := range [][]string{{"cumulative"}, {"cumulative", "bytes"}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, chunks := r.Changed(names, 0)
		taken := 0
		for c := range chunks {
			taken += len(c.Data)
			if taken > 100_000 {
				break
			}
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; taken < 100_000 || allocated > 2<<20 {
			t.Errorf("%s: took %d bytes, and allocated %d", names, taken, allocated)
		}
	}
	if _, err := Apply(r.Exchange(), []string{"cumulative"}, 0); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}
