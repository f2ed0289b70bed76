package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// A lettersHub is a Hugging Face on loopback with an empty cache. It has one
// model, acme/letters, whose tokenizer makes a token of each character.
type lettersHub struct {
	file     string
	requests atomic.Int64
}

func newLettersHub(t *testing.T) *lettersHub {
	hub := &lettersHub{file: clitest.WriteFile(t, "tokenizer.json", `{"model":{"vocab":{"?":0},"merges":[],"unk_token":"?"},
		"post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"s"}}],"special_tokens":{"s":{"ids":[1]}}}}`)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hub.requests.Add(1)
		if r.URL.Path != "/acme/letters/resolve/main/tokenizer.json" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		http.ServeFile(w, r, hub.file)
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": t.TempDir(), "HF_TOKEN": "test", "HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	return hub
}

// A countedReply is a blocking exchange. With no prompt it is a chat.
type countedReply struct {
	model, prompt, text string
	// settings and message are more members of the request and of the reply's message, each after a comma.
	settings, message string
	usage             int
	scrubbed          bool
}

func countedTape(t *testing.T, replies ...countedReply) string {
	var text strings.Builder
	for i, r := range replies {
		path, input, output := "chat/completions", `"messages":[{"role":"user","content":"hi"}]`, fmt.Sprintf(`"message":{"content":%q%s}`, r.text, r.message)
		if r.prompt != "" {
			path, input, output = "completions", fmt.Sprintf(`"prompt":%q`, r.prompt), fmt.Sprintf(`"text":%q`, r.text)
		}
		usage := ""
		if r.usage > 0 {
			usage = fmt.Sprintf(`,"usage":{"prompt_tokens":9,"completion_tokens":%d}`, r.usage)
		}
		for _, row := range []map[string]any{
			{"kind": "request", "method": "POST", "target": "/v1/" + path, "scrubbed": r.scrubbed, "data": fmt.Sprintf(`{"model":%q,%s%s}`, r.model, input, r.settings)},
			{"kind": "response", "status": 200},
			{"kind": "chunk", "data": fmt.Sprintf(`{"model":%q,"choices":[{"index":0,%s,"finish_reason":"stop"}]%s}`, r.model, output, usage)},
			{"kind": "end", "outcome": "complete"},
		} {
			row["exchange"] = fmt.Sprint("e", i)
			if err := json.NewEncoder(&text).Encode(row); err != nil {
				t.Fatal(err)
			}
		}
	}
	return clitest.WriteFile(t, "tape.jsonl", text.String())
}

// wantCounts compares each request's "INPUT OUTPUT", where a count is "N/source" or "-".
func wantCounts(t *testing.T, args []string, want ...string) {
	t.Helper()
	show := func(tokens *int64, source *string) string {
		if tokens == nil {
			return "-"
		}
		return fmt.Sprintf("%d/%s", *tokens, *source)
	}
	var got []string
	for _, r := range clitest.Decode[analyze.Request](t, clitest.OK(t, append([]string{"requests", "--format", "jsonl"}, args...)...)) {
		got = append(got, show(r.InputTokens, r.InputTokenSource)+" "+show(r.OutputTokens, r.TokenSource))
	}
	if !slices.Equal(got, want) {
		t.Errorf("with %q\n got %q\nwant %q", args[1:], got, want)
	}
}

func TestTokenizerCountsOnlyWhatIsMissingAndOnTheWire(t *testing.T) {
	hub := newLettersHub(t)
	tape := countedTape(t,
		countedReply{text: "hello", usage: 6},
		countedReply{text: "hello"},
		countedReply{prompt: "abc", text: "hello"},
		countedReply{prompt: "abc", text: "abchello", settings: `,"echo":true`},
		countedReply{prompt: "abc", text: "abchello"},
		countedReply{text: "hello", message: `,"reasoning_content":"hmm","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]`},
		countedReply{prompt: "abc", text: "hello", scrubbed: true},
	)
	wantCounts(t, []string{tape, "--tokenizer", filepath.Dir(hub.file), "--tokens", "events"},
		"9/usage 6/usage", "- 5/tokenizer", "4/tokenizer 5/tokenizer", "4/tokenizer 5/tokenizer", "4/tokenizer 8/tokenizer", "- 11/tokenizer", "- -")
}

func TestTokenizerCountsRepeatedTextOnceAndGivesTPOT(t *testing.T) {
	hub := newLettersHub(t)
	r := clitest.Decode[analyze.Request](t, clitest.OK(t, "requests", "--format", "jsonl", "--text", "--tokenizer", hub.file,
		clitest.Fixture("faults/chat-cumulative-inflated-usage.jsonl")))[0]
	if *r.TokenSource != "tokenizer" || int(*r.OutputTokens) != len([]rune(r.Text)) || r.TPOT == nil {
		t.Errorf("%d tokens from %s for %q, TPOT %v", *r.OutputTokens, *r.TokenSource, r.Text, r.TPOT)
	}
}

func TestTokenizersAreDownloadedOnlyWhenAskedAndNeverShared(t *testing.T) {
	hub := newLettersHub(t)
	tape := countedTape(t,
		countedReply{model: "acme/letters", text: "Hello world"},
		countedReply{model: "acme/private", text: "Hello world"},
		countedReply{model: "acme/counted", text: "Hello world", usage: 3},
	)
	wantCounts(t, []string{tape}, "- -", "- -", "9/usage 3/usage")
	if hub.requests.Load() != 0 {
		t.Fatal("a download that nobody asked for")
	}
	wantCounts(t, []string{tape, "--tokenizer", "auto", "--tokenizer", "acme/private=cl100k_base"}, "- 11/tokenizer", "- 2/tokenizer", "9/usage 3/usage")
	wantCounts(t, []string{tape}, "- 11/tokenizer", "- -", "9/usage 3/usage")
	wantCounts(t, []string{tape, "--tokenizer", "none"}, "- -", "- -", "9/usage 3/usage")
	if n := hub.requests.Load(); n != 1 {
		t.Errorf("%d requests to the hub, want 1", n)
	}
	for _, choice := range []string{"auto", "acme/private"} {
		got := clitest.Run(t, "analyze", tape, "--tokenizer", choice)
		clitest.Contains(t, got.Stderr, "acme/private", "private", "pass --tokenizer")
		if got.Status != 2 || got.Stdout != "" {
			t.Errorf("--tokenizer %s: status %d, output %q", choice, got.Status, got.Stdout)
		}
	}
	clitest.Contains(t, clitest.Run(t, "analyze", tape, "--tokenizer", "acme/leters="+hub.file).Stderr, `no request has the model "acme/leters"`)
}

func TestTokenizerMismatchFailsCheckWithEvidence(t *testing.T) {
	reply := countedReply{text: strings.Repeat("word ", 20), usage: 120}
	got := clitest.Run(t, "check", "--fail-on", "warning", "--tokenizer", newLettersHub(t).file, countedTape(t, reply, reply))
	clitest.Contains(t, got.Stdout, "tokenizer-mismatch", "counts 100 tokens where the server counted 120, and 200 for 240 over 2 requests")
	if got.Status != 1 {
		t.Errorf("exit status %d, want 1", got.Status)
	}
}

func TestTokenizerMismatchIsJudgedByModelOverTheRun(t *testing.T) {
	hub := newLettersHub(t)
	// The tokenizer counts 100 in each.
	replies := func(n, usage int, like countedReply) []countedReply {
		like.text, like.usage = strings.Repeat("word ", 20), usage
		return slices.Repeat([]countedReply{like}, n)
	}
	plain, other := countedReply{model: "m"}, countedReply{model: "other"}
	for name, test := range map[string]struct {
		replies []countedReply
		want    int64
	}{
		"server counts more":    {replies(3, 115, plain), 3},
		"server counts fewer":   {replies(3, 90, plain), 3},
		"one model of two":      {slices.Concat(replies(5, 101, plain), replies(2, 115, other)), 2},
		"longer than lookahead": {replies(1200, 115, plain), 1200},
		"EOS and a stop string": {replies(3, 106, plain), 0},
		"odd replies first":     {slices.Concat(replies(1, 5000, plain), replies(1, 115, plain), replies(3, 101, plain)), 0},
		"too little to tell":    {replies(1, 40, plain), 0},
		"ignore_eos":            {replies(3, 111, countedReply{settings: `,"ignore_eos":true`}), 0},
		"reasoning tags":        {replies(3, 115, countedReply{message: `,"reasoning_content":"hmm"`}), 0},
		"tool call":             {replies(3, 150, countedReply{message: `,"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]`}), 0},
		"unseen choices":        {replies(3, 300, countedReply{settings: `,"best_of":3`}), 0},
		"scrubbed":              {replies(3, 150, countedReply{scrubbed: true}), 0},
	} {
		summary := clitest.Decode[analyze.Summary](t, clitest.OK(t, "analyze", "--format", "json", "--tokenizer", hub.file, countedTape(t, test.replies...)))[0]
		if got := summary.Findings["tokenizer-mismatch"]; got != test.want || int(summary.Requests.OK) != len(test.replies) {
			t.Errorf("%s: %d of %d requests have the finding, want %d of %d", name, got, summary.Requests.OK, test.want, len(test.replies))
		}
	}
}
