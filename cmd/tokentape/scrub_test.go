package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/cryptotest"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/scrub"
)

// figures returns what scrubbing must not change of an exchange, and the words that it must.
func figures(t *testing.T, x *tape.Exchange) (requests []analyze.Request, words string) {
	analyzer, err := analyze.New(analyze.Options{Text: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range analyzer.Requests(x) {
		if r.Content != nil {
			words += r.Text + " " + r.Reasoning + " " + r.Refusal
			for _, call := range r.ToolCalls {
				words += " " + call.Name + " " + call.Arguments
			}
		}
		r.Content, r.URL, r.ResponseID, r.RequestID, r.Error = nil, nil, nil, nil, nil
		r.Findings = slices.DeleteFunc(r.Findings, func(id string) bool { return id == "lost-spaces" }) // it is about words
		requests = append(requests, r)
	}
	return requests, words
}

func TestScrubKeepsFiguresAndFindingsAndNoWords(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	files, _ := filepath.Glob(clitest.Fixture("*/*-*"))
	public, _ := filepath.Glob(filepath.Join(clitest.Root(), "../shared/cases/public/streams/*/*"))
	word, keyOrMarker := regexp.MustCompile(`\pL{4,}`), regexp.MustCompile(`\\?"[\w.-]+":|<[^>]*>`)
	wordWithVowel, literal := regexp.MustCompile(`\w\w[aeiou]\w`), regexp.MustCompile(`null|true|false`)
	analyzer, _ := analyze.New(analyze.Options{})
	for e, err := range input.Read(t.Context(), append(files, public...), input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		// What was recorded is scrubbed as the recorder would, with no foresight.
		var generations []analyze.Generation
		if e.Exchange.Target() == "" {
			generations = analyzer.Generations(e.Exchange)
		}
		scrubbed := scrub.New(scrub.Options{KeepLabels: true}).Exchange(e.Exchange, generations)
		before, words := figures(t, e.Exchange)
		after, wordsAfter := figures(t, scrubbed)
		if diff := cmp.Diff(before, after); diff != "" || len(words) != len(wordsAfter) {
			t.Errorf("%s: %d bytes of text became %d\n%s", e.File, len(words), len(wordsAfter), diff)
		}
		if wordWithVowel.MatchString(literal.ReplaceAllString(keyOrMarker.ReplaceAllString(wordsAfter, ""), "")) {
			t.Errorf("%s: the text has words: %q", e.File, wordsAfter)
		}
		var prompt struct{ Prompt, Input, Messages any }
		_ = json.Unmarshal(e.Exchange.RequestBody(), &prompt)
		asked, _ := json.Marshal(prompt)
		left := word.FindAllString(keyOrMarker.ReplaceAllString(string(scrubbed.RequestBody())+string(scrubbed.Body()), " "), -1)
		for _, w := range word.FindAllString(keyOrMarker.ReplaceAllString(words+string(asked), " "), -1) {
			// A stand-in has no vowels, so it can be like such a word only by chance.
			if slices.Contains(left, w) && strings.ContainsAny(w, "aeiou") && !slices.Contains(structureWords, w) {
				t.Errorf("%s: the word %q remains", e.File, w)
			}
		}
	}
}

// structureWords are in some answers, and also in roles, event types and framing.
var structureWords = strings.Fields(`null true false user assistant data message content tool function call chat response error image
	citations application`)

func TestScrubOfSeveralFilesGivesDistinctIDsAndSaysWhatItKept(t *testing.T) {
	const call = `data: {"choices":[{"delta":{"role":"assistant","tool_calls":[{"index":0,"id":"c","function":{"name":"tide_table","arguments":"{}"}}]},` +
		`"finish_reason":"tool_calls"}]}` + "\n\ndata: [DONE]\n\n"
	file := clitest.WriteFile(t, "a.sse", call)
	got := clitest.Run(t, "scrub", file, clitest.WriteFile(t, "b.sse", call), "--keep-tool-names")
	clitest.Contains(t, got.Stdout, `"exchange":"e1"`, `"exchange":"e1-2"`, "tide_table")
	clitest.Contains(t, got.Stderr, "Scrubbed 2 exchanges; every result and finding is as it was.")
	if scrubbed := clitest.OK(t, "scrub", file); strings.Contains(scrubbed, "tide") {
		t.Errorf("by default the tool's name remains: %s", scrubbed)
	}
}

func TestInterruptedScrubLeavesNoDraft(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		cmd := clitest.Command(t, "scrub", "-", "-o", filepath.Join(dir, "out.jsonl"))
		// Standard input stays open, so the command cannot finish.
		if _, err := cmd.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		clitest.Eventually(t, "the draft", func() bool { return len(filesBelow(t, dir)) > 0 })
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		if left := filesBelow(t, dir); len(left) > 0 || cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("after %v: %v, and %v remain", signal, cmd.ProcessState, left)
		}
	}
}

func TestRecordWithScrubStoresNoPromptAndStillAnalyses(t *testing.T) {
	const planted = "xylophonist"
	source := clitest.Fixture("servers/llamacpp-chat-stream.jsonl")
	upstream := clitest.Start(t, "replay", source, "--listen", "127.0.0.1:0", "--match", "sequence", "--speed", "0", "--fault", "cumulative", "--shape", "split")
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--scrub", "--upstream", upstream.URL, "--listen", "127.0.0.1:0", "--out", dir)

	response, err := http.Post(recorder.URL+"/v1/chat/completions?who="+planted, "application/json", strings.NewReader(`{"messages":[{"role":"user","content":"`+planted+`"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	received, _ := io.ReadAll(response.Body)
	type row struct {
		analysedRow
		OutputTokens int      `json:"output_tokens"`
		TTFT         *float64 `json:"ttft_ms"`
	}
	rows := func(path string) []row {
		return clitest.Decode[row](t, clitest.Run(t, "requests", path, "--format", "jsonl", "--text").Stdout)
	}
	want := rows(source)[0]
	answerWord := regexp.MustCompile(`[a-z]{7,}`).FindString(want.Text)
	clitest.Contains(t, string(received), answerWord)

	check := func(state string) {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		all := []byte(clitest.OK(t, "convert", dir))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			all = append(all, data...)
		}
		if strings.Contains(string(all), planted) || strings.Contains(string(all), answerWord) {
			t.Errorf("the %s has %q or %q", state, planted, answerWord)
		}
		got := rows(dir)[0]
		if len(got.Text) != len(want.Text) || got.OutputTokens != want.OutputTokens || got.TTFT == nil || !slices.Contains(got.Findings, "cumulative-text") {
			t.Errorf("the %s gives %+v, and the source %+v", state, got, want)
		}
	}
	clitest.Eventually(t, "the exchange to reach the journal", func() bool {
		got := rows(dir)
		return len(got) == 1 && got[0].Result == "ok"
	})
	check("journal")
	recorder.Stop(os.Interrupt)
	check("sealed tape")
}
