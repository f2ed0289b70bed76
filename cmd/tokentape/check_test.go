package main

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestCheckShowsWhatEachKindOfClientWouldGet(t *testing.T) {
	got := clitest.Run(t, "check", clitest.Fixture("faults/chat-repeated-final.sse"))
	const answer = "An owl turns its head because its eyes cannot move in their sockets."
	clitest.Contains(t, got.Stdout, "error repeated-final-text", "event 15: ", `appends gets  "`+answer+answer+`"`, `meant            "`+answer+`"`, "Whose: the server")
}

func TestCheckExitStatus(t *testing.T) {
	for _, c := range []struct {
		status int
		args   string
	}{
		{1, "chat-cumulative.sse"}, {0, "chat-cumulative.sse --ignore cumulative-text"}, {0, "chat-cumulative.sse --fail-on never"},
		{0, "chat-no-done.sse"}, {1, "chat-no-done.sse --fail-on warning"}, {0, "chat-coalesced.jsonl --fail-on warning"},
		{2, "chat-no-done.sse --ignore no-such-check"}, {2, "chat-no-done.sse --fail-on sometimes"},
	} {
		args := strings.Fields(c.args)
		if got := clitest.Run(t, append([]string{"check", clitest.Fixture("faults/" + args[0])}, args[1:]...)...); got.Status != c.status {
			t.Errorf("check %s: %+v", c.args, got)
		}
	}
}

func TestCheckAsJSONCountsAllAndKeepsAFewExamples(t *testing.T) {
	got := clitest.Run(t, "check", clitest.Fixture("metrics/run.jsonl"), "--format", "json", "--examples", "1")
	first := clitest.Decode[report.Findings](t, got.Stdout)[0].Groups[0]
	if first.ID != "stream-error" || first.Count != 2 || len(first.Examples) != 1 {
		t.Fatal(got.Stdout)
	}
	if e := first.Examples[0]; e.Exchange != "e0010" || e.Event == nil || e.Time == nil || !strings.Contains(*e.Excerpt, `"error"`) {
		t.Error(got.Stdout)
	}
}

func TestChecksAreListedAndExplained(t *testing.T) {
	clitest.Contains(t, clitest.OK(t, "check", "--list"), "error    cumulative-text", "note     raw-tensor")
	clitest.Contains(t, clitest.OK(t, "check", "--explain", "buffered-stream"), "Rule:", "proxy_buffering")
}

var updateChecks = flag.Bool("update-checks", false, "rewrite the generated part of docs/checks.md")

func TestChecksPageIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is made from the checks: go test ./cmd/tokentape -run ChecksPage -update-checks -->\n\n"
	path := filepath.Join(clitest.Root(), "docs", "checks.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), marker)
	want := bytes.NewBufferString(written + marker)
	report.WriteCheckReference(want)
	if *updateChecks {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want.String() != string(page) {
		t.Error("docs/checks.md is stale; run this test with -update-checks")
	}
}

func TestCheckTakesItsFormatFromTheExtension(t *testing.T) {
	path := filepath.Join(t.TempDir(), "findings.json")
	clitest.Run(t, "check", clitest.Fixture("faults/chat-truncated.sse"), "-o", path)
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	wantValues(t, string(written), `findings.0.id="truncated-stream"`)
}

func TestCheckSaysWhyARequestCouldNotBeChecked(t *testing.T) {
	tape := clitest.WriteFile(t, "tape.jsonl", `{"exchange":"e","kind":"request","method":"POST","target":"/v1/chat/completions"}
{"exchange":"e","kind":"response","status":200}
{"exchange":"e","kind":"end","outcome":"interrupted","error":"the recorder stopped"}`)
	clitest.Contains(t, clitest.OK(t, "check", tape), "Could not check 1 exchange", "e is one that could not be checked: ", "the recorder stopped")
}
