package definitions

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/formats/tape"
)

const (
	limited    = `{"stream":true,"max_tokens":20}`
	errorEvent = `{"error":{"message":"overloaded"}}`
)

// measure returns a request by the tool's rules and by tokentape's, with a token for each event.
func measure(t *testing.T, tool *Tool, x *tape.Exchange) (theirs, own *analyze.Request) {
	t.Helper()
	analyzer, err := analyze.New(analyze.Options{CountEvents: true})
	if err != nil {
		t.Fatal(err)
	}
	g := analyzer.Generations(x)[0]
	return Choice{Tools: []*Tool{tool}}.Measure(g, nil)[0], g.Request
}

func figuresOf(t *testing.T, tool *Tool, exchanges ...*tape.Exchange) Figures {
	t.Helper()
	tally := Tally{Tool: tool, FindsDifferences: true}
	for _, x := range exchanges {
		tally.Add(measure(t, tool, x))
	}
	return tally.Figures()
}

func chat(payloads ...string) *tape.Exchange {
	return streamtest.Recorded("/v1/chat/completions", limited, streamtest.SSE(payloads...)...)
}

func TestWhatEachToolTakesForASuccess(t *testing.T) {
	text := streamtest.ChatPieces("Hi")[0]
	completion := streamtest.SSE(`{"object":"text_completion","choices":[{"index":0,"text":"Hi"}]}`, errorEvent)
	for _, test := range []struct {
		name string
		x    *tape.Exchange
		okTo string
	}{
		{"whole", streamtest.ChatStream(limited, text), "vllm sglang aiperf guidellm"},
		{"early end", chat(text), "vllm sglang aiperf guidellm"},
		{"error event on chat", chat(text, errorEvent), "vllm sglang"},
		{"error event on completions", streamtest.Recorded("/v1/completions", limited, completion...), "vllm"},
		{"empty reply", streamtest.ChatStream(limited), "vllm sglang"},
		{"reset", streamtest.EndedBy(tape.UpstreamError, chat(text)), ""},
	} {
		var got []string
		for _, tool := range all {
			if r, _ := measure(t, tool, test.x); r.Result == analyze.OK {
				got = append(got, tool.Name)
			}
		}
		if strings.Join(got, " ") != test.okTo {
			t.Errorf("%s is ok to %q, want %q", test.name, got, test.okTo)
		}
	}
}

func TestVLLMCountsRepeatedText(t *testing.T) {
	f := figuresOf(t, vllm, streamtest.ChatStream(limited, streamtest.ChatPieces(" one", " one two", " one two six", " one two six ten")...))
	d := f.Differences[0]
	if d.Figure != "output_tokens" || *d.Tool != 10 || *d.Tokentape != 4 || !strings.Contains(d.Reason, "repeats") {
		t.Errorf("%s is %v to vLLM and %v to us, because %q", d.Figure, *d.Tool, *d.Tokentape, d.Reason)
	}
}

func TestSGLangSharesAGapAmongItsTokens(t *testing.T) {
	event := func(text string, tokens int) string {
		return fmt.Sprintf(`{"text":%q,"meta_info":{"id":"a","prompt_tokens":1,"completion_tokens":%d}}`, text, tokens)
	}
	events := streamtest.SSE(event("a", 1), event("a b c", 3), event("a b c d", 4), "[DONE]")
	r, _ := measure(t, sglang, streamtest.Recorded("/generate", limited, events...))
	if want := []float64{5, 5, 10}; !slices.Equal(r.ITL, want) {
		t.Errorf("got %v, want %v", r.ITL, want)
	}
}

func TestGuideLLMMedianSumsSharesInFloats(t *testing.T) {
	for n, want := range map[int]float64{20: 11, 16: 8} {
		tally := Tally{Tool: guidellm}
		for i := range n {
			r := &analyze.Request{Result: analyze.OK, TTFT: new(float64(i + 1))}
			tally.Add(r, r)
		}
		if got := *tally.Figures().TTFT.P50; got != want {
			t.Errorf("the median of 1 to %d is %v, want %v", n, got, want)
		}
	}
}

func TestGuideLLMThroughputRunsFromTheFirstToken(t *testing.T) {
	// The requested 20 tokens stand for the count, and the text comes from 100 ms to 120 ms.
	f := figuresOf(t, guidellm, streamtest.ChatStream(limited, streamtest.ChatPieces("a", " b", " c")...))
	if got := fmt.Sprintf("%.1f", *f.OutputThroughput); got != "1000.0" {
		t.Errorf("got %s tokens/s, want 1000", got)
	}
}

func TestPeakCountsRequestsThatTouchOneSecond(t *testing.T) {
	var times requestTimes
	for _, ms := range []int64{0, 300, 600, 1200} {
		times.add(&analyze.Request{StartUnixNS: new(ms * 1e6), E2E: new(100.0)}, 10)
	}
	if got := *times.peak(); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
