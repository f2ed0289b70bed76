package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// unparsedCalls writes a run that requires a tool. In two replies the call is left in the
// text, a warning that leads to an error; the third has only the error; the fourth, another warning.
func unparsedCalls(t *testing.T) string {
	const required = `{"tools":[{"function":{"name":"f"}}],"tool_choice":"required"}`
	var run []scripted
	for i, text := range []string{"<tool_call>f", "<tool_call>f", "No.", "Yes.<|im_end|>"} {
		x := scripted{id: fmt.Sprint("r", i), request: required, chunks: []scriptedChunk{textAt(10, text), eventAt(20, stopEvent), eventAt(20, "[DONE]")}}
		if i == 3 {
			x.request = ""
		}
		run = append(run, x)
	}
	return scriptedTape(t, run...)
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("no %q in its place in:\n%s", part, text)
		}
	}
}

func TestConsequencesAreFoldedUnderTheirCause(t *testing.T) {
	path := unparsedCalls(t)
	checked := clitest.Run(t, "check", path)
	if checked.Status != 1 {
		t.Errorf("a folded error gives status %d", checked.Status)
	}
	wantInOrder(t, checked.Stdout, "error missing-tool-call", "(1 request)", " r2 ",
		"warning tool-call-leak", "(2 requests) and so error missing-tool-call", "(2 requests)", " r0 ", "warning special-token-leak")
	wantInOrder(t, clitest.OK(t, "analyze", path), "error missing-tool-call 1 request", " r2 ",
		"warning tool-call-leak 2 requests", "and so error missing-tool-call (2 requests)", "warning special-token-leak")
	wantInOrder(t, clitest.OK(t, "analyze", path, "--format", "markdown"), "tool-call-leak", "and so missing-tool-call", "special-token-leak")
	wantInOrder(t, clitest.OK(t, "show", path, "r0"), "Findings warning tool-call-leak", "and so error missing-tool-call", "Fix:")
	wantInOrder(t, clitest.Run(t, "check", path, "--ignore", "tool-call-leak").Stdout, "error missing-tool-call", "(3 requests)", " r0 ")

	first := gjson.Get(clitest.Run(t, "check", path, "--format", "json").Stdout, "findings.0.[id,count,follows_from.tool-call-leak,examples.#]")
	if want := `["missing-tool-call",3,2,3]`; first.Raw != want {
		t.Errorf("want %s, got %s", want, first.Raw)
	}
}

func TestNotesStayOutOfTheWay(t *testing.T) {
	both := scriptedChunk{10, textAt(0, "a").data + eventAt(0, stopEvent).data}
	path := scriptedTape(t, scripted{id: "r", chunks: []scriptedChunk{both, eventAt(20, "[DONE]")}})
	for _, command := range []string{"check", "analyze", "show"} {
		text := clitest.OK(t, command, path)
		wantInOrder(t, text, "o errors or warnings", "coalesced-events")
		if strings.Count(text, "coalesced-events") > 1 || strings.Contains(text, "Fix:") {
			t.Errorf("%s gives a note more than a line:\n%s", command, text)
		}
	}
	for _, args := range [][]string{{"check", "--notes"}, {"check", "--fail-on", "note"}, {"show", "--all"}} {
		wantInOrder(t, clitest.Run(t, append(args, path)...).Stdout, "note coalesced-events", "Fix:")
	}
}
