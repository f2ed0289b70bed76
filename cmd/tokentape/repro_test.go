package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

var reruns = flag.Int("reruns", 3, "how often to check that a shrunk tape still fails")

func buildClient(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "client.exe")
	if output, err := exec.Command("go", "build", "-o", path, "./testdata/"+name).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

// chatStream is a well-formed stream of n events, one in its second half with a character of two bytes.
func chatStream(t *testing.T, n int, cumulative bool) string {
	const event = `data: {"id":"c","object":"chat.completion.chunk","model":"m","choices":[%s]%s}` + "\n\n"
	var body strings.Builder
	fmt.Fprintf(&body, event, `{"index":0,"delta":{"role":"assistant"}}`, "")
	var text strings.Builder
	for i := range n - 4 {
		word := fmt.Sprint(" word", i)
		if i == n*2/3 {
			word = " café"
		}
		text.WriteString(word)
		if cumulative {
			word = text.String()
		}
		fmt.Fprintf(&body, event, `{"index":0,"delta":{"content":"`+word+`"}}`, "")
	}
	fmt.Fprintf(&body, event, `{"index":0,"delta":{},"finish_reason":"stop"}`, "")
	fmt.Fprintf(&body, event, "", fmt.Sprintf(`,"usage":{"prompt_tokens":1,"completion_tokens":%d,"total_tokens":%d}`, n-4, n-3))
	return clitest.WriteFile(t, "chat.sse", body.String()+"data: [DONE]\n\n")
}

type analysedRow struct {
	Text     string
	Result   string
	Findings []string
}

func TestReproShrinksRealBugs(t *testing.T) {
	client, events := buildClient(t, "client"), 200
	if testing.Short() {
		events = 30
	}
	for _, c := range []struct {
		bug, trigger string
		cumulative   bool
	}{
		{bug: "read-is-event", trigger: " arrive in one read."}, // any two neighbours are a smallest case
		{bug: "decodes-each-read", trigger: `prints the wrong text when a read ends inside the character "é" of event 2.`},
		{bug: "keeps-last", trigger: "when the output comes in 2 pieces."},
		{bug: "appends-snapshots", trigger: "when each event repeats all the text so far", cumulative: true},
		{bug: "first-choice", trigger: `exits with status 2 when event 4 reports usage and its "choices" list is empty.`},
	} {
		t.Run(c.bug, func(t *testing.T) {
			t.Parallel()
			out := filepath.Join(t.TempDir(), "bug.jsonl")
			got := clitest.Run(t, "repro", chatStream(t, events, c.cumulative), "--expect-text", "-o", out, "--", client, c.bug)
			if got.Status != 1 {
				t.Fatalf("%+v", got)
			}
			t.Log(got.Stdout)
			clitest.Contains(t, got.Stdout, c.trigger, fmt.Sprint("Shrunk from ", events, " events"), "tokentape replay")

			const framing = 3 // the role, the finish reason and [DONE]
			body := clitest.OK(t, "convert", out, "--to", "body")
			row := clitest.Decode[analysedRow](t, clitest.OK(t, "requests", out, "--format", "jsonl", "--text"))[0]
			faults := slices.DeleteFunc(row.Findings, func(id string) bool {
				return strings.HasPrefix(id, "split-") || id == "cumulative-text" && c.cumulative
			})
			if strings.Count(body, "\n\n") > 3+framing || !strings.HasSuffix(body, "[DONE]\n\n") || row.Result != "ok" || len(faults) > 0 {
				t.Errorf("not small and well formed: %+v\n%s", row, body)
			}
			for i := range *reruns {
				if again := clitest.Run(t, "replay", out, "--speed", fmt.Sprint(i%2), "--", client, c.bug); again.Status == 0 && again.Stdout == row.Text+"\n" {
					t.Fatalf("the client passed on run %d of the shrunk tape", i+1)
				}
			}
		})
	}
}

func TestReproOutcomes(t *testing.T) {
	client, stream := buildClient(t, "client"), chatStream(t, 8, false)
	others := clitest.WriteFile(t, "others.jsonl", `{"exchange":"list","kind":"request","method":"GET","target":"/v1/models"}
{"exchange":"list","kind":"chunk","data":"{\"data\":[]}"}
{"exchange":"list","kind":"end","outcome":"complete"}
{"exchange":"busy","kind":"request","method":"POST","target":"/v1/chat/completions","data":"{\"stream\":true}"}
{"exchange":"busy","kind":"response","status":429}
{"exchange":"busy","kind":"end","outcome":"complete"}`)
	for _, c := range []struct {
		name, flags, bug string
		status           int
		says             string
	}{
		{"sound client", "--expect-text --shape crlf,comments,split,merge", "none", 0, "passed on 1 exchange as recorded and on 5 re-shapings.\nLeft out 1 exchange with an error status"},
		{"set-up mistake", "", "misconfigured", 2, "even on a harmless openai-chat stream"},
		{"another failure", "--fail-match never --shape crlf", "first-choice", 0, "--fail-match does not match"},
		{"pinned failure", "--fail-match out.of.range", "first-choice", 1, "index out of range"},
		{"fault", "--shape crlf --fault cut", "none", 1, "when the connection is cut"},
		{"side call", "", "lists-models", 1, `"choices" list is empty`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			out := filepath.Join(t.TempDir(), "bug.jsonl")
			got := clitest.Run(t, slices.Concat([]string{"repro", others, stream, "-o", out}, strings.Fields(c.flags), []string{"--", client, c.bug})...)
			if _, err := os.Stat(out); got.Status != c.status || (err == nil) != (c.status == 1) {
				t.Fatalf("%+v; the tape: %v", got, err)
			}
			clitest.Contains(t, got.Stdout+got.Stderr, c.says)
			if c.bug == "lists-models" {
				clitest.Contains(t, clitest.Run(t, "replay", out, "--", client, c.bug).Stderr, "index out of range")
			}
		})
	}
}

func TestReproRefusesAClientThatNeverCalls(t *testing.T) {
	got := clitest.Run(t, "repro", chatStream(t, 8, false), "--", clitest.Binary(), "--help")
	if got.Status != 2 || !strings.Contains(got.Stderr, "made no request") {
		t.Errorf("got %+v", got)
	}
}

func TestReproRunsAWebSocketClient(t *testing.T) {
	client := buildClient(t, "socketclient")
	socket := clitest.Fixture("websockets/responses-deflate-takeover.jsonl")
	sound := clitest.Run(t, "repro", socket, "--expect-text", "--shape", "split,merge", "--", client, "none")
	clitest.Contains(t, sound.Stdout+sound.Stderr, "passed on 1 exchange as recorded and on 3 re-shapings")

	for bug, trigger := range map[string]string{"frame-is-message": "a fragment ends inside event", "ascii-only": "é"} {
		out := filepath.Join(t.TempDir(), "bug.jsonl")
		got := clitest.Run(t, "repro", socket, "--shape", "split", "-o", out, "--", client, bug)
		t.Log(got.Stdout)
		clitest.Contains(t, got.Stdout, trigger, "Shrunk from")
		if again := clitest.Run(t, "replay", out, "--speed", "0", "--", client, bug); got.Status != 1 || again.Status != 1 {
			t.Errorf("%s: %+v, and on the shrunk tape %+v", bug, got, again)
		}
		clitest.OK(t, "replay", out, "--speed", "0", "--", client, "none")
	}
}

func TestReproPrefersTheClientsOwnBugToAStreamThatTheServerCut(t *testing.T) {
	cut := clitest.WriteFile(t, "cut.jsonl", `{"exchange":"cut","kind":"request","method":"POST","target":"/v1/chat/completions","data":"{\"stream\":true}"}
{"exchange":"cut","kind":"response","status":200}
{"exchange":"cut","kind":"chunk","data":"data: {\"object\":\"chat.completion.chunk\",\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n"}
{"exchange":"cut","kind":"end","outcome":"upstream_error"}`)
	out := filepath.Join(t.TempDir(), "bug.jsonl")
	got := clitest.Run(t, "repro", cut, chatStream(t, 15, false), "--expect-text", "--shape", "split-characters", "-o", out,
		"--", buildClient(t, "client"), "decodes-each-read")
	clitest.Contains(t, got.Stdout, "a read ends inside the character")
}
