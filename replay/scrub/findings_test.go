package scrub

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func findings(x *tape.Exchange) []string {
	analyzer, _ := analyze.New(analyze.Options{})
	return analyzer.Requests(x)[0].Findings
}

// chat is a stream of texts that ends for the reason.
func chat(request, reason string, texts ...string) *tape.Exchange {
	var body strings.Builder
	for _, text := range texts {
		fmt.Fprintf(&body, `data: {"choices":[{"delta":{"role":"assistant","content":%q}}]}`+"\n\n", text)
	}
	fmt.Fprintf(&body, `data: {"choices":[{"delta":{},"finish_reason":%q}]}`+"\n\ndata: [DONE]\n\n", reason)
	return post("/v1/chat/completions", request, body.String())
}

// resending is a stream whose second and third events come again after the fourth.
func resending(target, event string) *tape.Exchange {
	words := []string{"Lanterns", " were", " hung", " along", " the quay"}
	var body strings.Builder
	for _, i := range []int{0, 1, 2, 3, 1, 2, 4} {
		fmt.Fprintf(&body, event+"\n\n", 1766650000+i, words[i])
	}
	return post(target, "{}", body.String())
}

func TestFaultsSurviveTheRecordersScrubbing(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	for _, c := range []struct {
		finding string
		x       *tape.Exchange
	}{
		{"stream-error", post("/v1/chat/completions", "{}", `{"choices":null,"base_resp":{"status_code":1002,"status_msg":"too many calls"}}`)},
		{"stream-error", post("/v1/chat/completions", "{}", `{"code":429,"message":"slow down"}`)},
		{"stream-error", chat("{}", "insufficient_system_resource", "The")},
		{"special-token-leak", chat("{}", "stop", "Done.", "<eos>")},
		{"special-token-leak", chat("{}", "stop", "Done.", "<end_of", "_turn>")},
		{"special-token-leak", chat("{}", "stop", "Done.", "<｜end▁of▁sentence｜>")},
		{"special-token-leak", chat("{}", "stop", "Done.", "<｜some", "▁other｜>")},
		{"", chat(`{"messages":[{"content":"What is <|fim_pad|>?"}]}`, "stop", "The token <|fim", "_pad|> pads.")},
		{"duplicate-event", resending("/generate_stream", `data: {"index":%d,"token":{"id":1234,"text":%q,"logprob":-0.25}}`)},
		{"duplicate-event", resending("/v1/responses", `data: {"type":"response.output_text.delta","sequence_number":%d,"delta":%q}`)},
		{"duplicate-event", resending("/v1/completions", "id: %d\n"+`data: {"choices":[{"text":%q}]}`)},
	} {
		before, after := findings(c.x), findings(scrubLive(c.x, Options{}))
		if !slices.Equal(before, after) || c.finding != "" && !slices.Contains(after, c.finding) {
			t.Errorf("%v became %v, and should have %q:\n%s", before, after, c.finding, c.x.Body())
		}
	}
}

func copyAll(t *testing.T, exchanges ...*tape.Exchange) []string {
	t.Helper()
	all := func(yield func(*tape.Exchange, error) bool) {
		for _, x := range exchanges {
			if !yield(x, nil) {
				return
			}
		}
	}
	report, err := New(Options{}).Copy(all, analyze.Options{}, func(*tape.Exchange) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return report.Lines()
}

func TestReportNamesTheFindingsThatChanged(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	// A short text shows its lost spaces only by English words. A long one shows them by its shape.
	short := chat("{}", "stop", strings.Fields("This is the end of it")...)
	long := chat("{}", "stop", strings.Fields("Herons hunt by standing still until some careless fish comes near enough for one quick strike")...)
	if got := findings(long); !slices.Contains(got, "lost-spaces") {
		t.Fatalf("got %v", got)
	}
	if got, want := copyAll(t, long), []string{"Scrubbed 1 exchange; every result and finding is as it was."}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	want := []string{"Scrubbed 3 exchanges; some findings changed:", "  lost-spaces is gone from 2 exchanges, the first of them e"}
	if got := copyAll(t, long, short, short); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCasesKeepTheirFindings(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	var files []string
	for _, pattern := range []string{"testdata/*/*-*", "../shared/cases/faults/*-*", "../shared/cases/providers/*-*", "../shared/cases/contracts/*-*"} {
		found, _ := filepath.Glob("../../" + pattern)
		files = append(files, found...)
	}
	for e, err := range input.Read(t.Context(), files, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		if lines := copyAll(t, e.Exchange); len(lines) > 1 {
			t.Errorf("%s: %s", e.File, lines[1:])
		}
	}
}
