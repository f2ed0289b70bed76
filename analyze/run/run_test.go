package run

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

var epoch = time.Unix(1772323200, 0)

// reply names its role after 5 ms, and gives its text after ttft.
func reply(id string, startSecond int, ttft time.Duration) *tape.Exchange {
	event := func(at time.Duration, data string) tape.Chunk {
		return tape.Chunk{Offset: tape.At(at), Data: []byte("data: " + data + "\n\n")}
	}
	text := strings.Repeat("light and colour ", 20)
	return &tape.Exchange{
		ID: id, Start: epoch.Add(time.Duration(startSecond) * time.Second),
		Request:  tape.Request{Method: "POST", Target: "/v1/chat/completions"},
		Response: tape.Response{Status: 200},
		Chunks: []tape.Chunk{
			event(5*time.Millisecond, `{"model":"m","choices":[{"index":0,"delta":{"role":"assistant"}}]}`),
			event(ttft, `{"choices":[{"index":0,"delta":{"content":"`+text+`"},"finish_reason":"stop"}]}`),
			event(ttft, `{"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":900}}`),
			event(ttft, "[DONE]"),
		},
		End: tape.End{Offset: tape.At(ttft), Outcome: tape.Complete},
	}
}

// sourceOf has three requests, out of time order, and a note of lost traffic.
func sourceOf(t *testing.T, where string) Source {
	t.Helper()
	var text bytes.Buffer
	writer := tape.NewTextWriter(&text)
	lost := &tape.Exchange{ID: "gap", Losses: []tape.Loss{{Exchanges: new(int64(2)), Error: "the disk was full"}}}
	for _, x := range []*tape.Exchange{reply("b", 1, time.Second), lost, reply("a", 0, 50*time.Millisecond), reply("c", 2, 2*time.Second)} {
		if err := writer.Write(x); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	source := Source{Paths: []string{"-"}, Input: input.Options{Stdin: &text}}
	if where != "" {
		expression, err := query.ParseExpression(where)
		if err != nil {
			t.Fatal(err)
		}
		source.Filter.Where = []query.Expression{expression}
	}
	return source
}

// wantItems takes the ids of the items, in brackets where one is not chosen.
func wantItems(t *testing.T, source Source, want string) {
	t.Helper()
	var names []string
	for item, err := range Items(t.Context(), source) {
		if err != nil {
			t.Fatal(err)
		}
		name := "loss"
		if item.Request != nil {
			name = item.Request.Exchange
		}
		if !item.Chosen {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the items are %q, want %q", got, want)
	}
}

func TestMapKeepsWhatWasAskedOfEachGeneration(t *testing.T) {
	describe := func(g analyze.Generation) string { return fmt.Sprint(g.Request.Exchange, len(stream.Of(g).Events)) }
	var kept []string
	for item, err := range Map(t.Context(), sourceOf(t, ""), describe) {
		if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, item.Kept)
	}
	if !slices.Equal(kept, []string{"b4", "", "a4", "c4"}) {
		t.Errorf("kept %q", kept)
	}
}

func TestWhereSeesTheNumbersOfTheChosenDefinitions(t *testing.T) {
	wantItems(t, sourceOf(t, "ttft_ms<10"), "loss")

	source := sourceOf(t, "ttft_ms<10")
	source.Definitions, _ = definitions.Parse("vllm") // which counts the role as the first token
	wantItems(t, source, "b loss a c")
}

func TestWhereSeesAFindingOfTheWholeRun(t *testing.T) {
	tokenizers, err := analyze.LoadTokenizers(t.Context(), []string{"../../testdata/model/tokenizer.json"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for where, want := range map[string]string{
		"findings=tokenizer-mismatch and ttft>1s": "loss c",
		"findings!=tokenizer-mismatch":            "loss",
	} {
		source := sourceOf(t, where)
		source.Analyze.Tokenizers = tokenizers
		wantItems(t, source, want)
	}
}

func TestTheWarmUpGoesByStartAmongTheChosen(t *testing.T) {
	source := sourceOf(t, "")
	source.Skip = Skip{Requests: 1}
	wantItems(t, source, "b loss c")

	source = sourceOf(t, "ttft>=1s")
	source.Skip = Skip{Span: time.Second}
	wantItems(t, source, "loss c")
}

func TestAConsumerCanSeeWhatIsLeftOut(t *testing.T) {
	source := sourceOf(t, "ttft>=1s")
	source.Skip = Skip{Requests: 1}
	source.NeedsAll = true
	wantItems(t, source, "(b) loss (a) c")

	source = sourceOf(t, "")
	source.Filter.Since = epoch.Add(2 * time.Second)
	source.NeedsAll = true
	wantItems(t, source, "(b) loss (a) c")
}

func TestEveryItemHasTheOutline(t *testing.T) {
	source := sourceOf(t, "")
	source.NeedsOutline = true
	for item, err := range Items(t.Context(), source) {
		if err != nil || !item.Outline.Start.Equal(epoch) {
			t.Errorf("%v, %v", item.Outline, err)
		}
	}
}

func TestWordsThatOnlyTheFilterNeededAreDropped(t *testing.T) {
	found := 0
	for r, err := range Requests(t.Context(), sourceOf(t, "text~colour")) {
		if err != nil || r.Content != nil {
			t.Fatalf("%+v, %v", r, err)
		}
		found++
	}
	if found != 3 {
		t.Errorf("found %d requests, want 3", found)
	}
}
