package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// hostileTape has words that must stay private, and others that a CI system or a spreadsheet would obey.
func hostileTape(t *testing.T) string {
	x := threeTokens("a,b\n::error::x", 0, 50)
	x.request = `{"model":"=1+1","stream":true,"messages":[{"role":"user","content":"private question"}]}`
	x.chunks = []scriptedChunk{textAt(50, "private answer"), eventAt(60, `{"error":{"message":"private ##[error] \n::warning::y \u0001 ]]>"}}`)}
	return scriptedTape(t, x, threeTokens("good", 10, 50))
}

func TestExportsHoldWordsOnlyIfAsked(t *testing.T) {
	tape := hostileTape(t)
	for _, args := range [][]string{{"requests", "otlp"}, {"requests", "perfetto"}, {"check", "junit"}, {"check", "github"}} {
		command := []string{args[0], tape, "--format", args[1]}
		if got := clitest.Run(t, command...).Stdout; got == "" || strings.Contains(got, "private") {
			t.Errorf("%q:\n%s", args, got)
		}
		clitest.Contains(t, clitest.Run(t, append(command, "--text")...).Stdout, "private")
	}
	clitest.Contains(t, clitest.OK(t, "analyze", tape, "--group-by", "model", "--format", "csv"), "\n'=1+1,1,0,1,")
}

func TestTextFromATapeIsNoWorkflowCommand(t *testing.T) {
	for format, commands := range map[string]int{"github": 3, "text": 0} {
		cmd := clitest.Command(t, "check", hostileTape(t), "--format", format, "--text")
		cmd.Env = append(cmd.Env, "GITHUB_ACTIONS=true")
		got := clitest.Finish(t, cmd)
		isText := func(line string) bool { return !strings.HasPrefix(strings.TrimSpace(line), "::") }
		if found := slices.DeleteFunc(strings.Split(got.Stdout, "\n"), isText); len(found) > commands || strings.Contains(got.Stdout, "##[") || got.Status != 1 {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestJUnitFailsWhatTheExitStatusFails(t *testing.T) {
	allFail := noisyRun(t, 1, 3, where(every(1), getsA502))
	for _, c := range []struct {
		args   []string
		failed []string
	}{
		{[]string{hostileTape(t), "--text"}, []string{"stream-error"}},
		{[]string{allFail}, []string{"some-request-succeeded"}},
		{[]string{noisyRun(t, 1, 9, where(every(3), getsA502))}, nil},
		{[]string{clitest.Fixture("faults/chat-stall.jsonl")}, nil},
		{[]string{clitest.Fixture("faults/chat-stall.jsonl"), "--fail-on", "warning"}, []string{"stall"}},
	} {
		got := clitest.Run(t, append([]string{"check", "--format", "junit"}, c.args...)...)
		var report struct {
			Cases []struct {
				Name    string  `xml:"name,attr"`
				Failure *string `xml:"failure"`
			} `xml:"testsuite>testcase"`
		}
		err := xml.Unmarshal([]byte(got.Stdout), &report)
		var failed []string
		for _, test := range report.Cases {
			if test.Failure != nil {
				failed = append(failed, test.Name)
			}
		}
		if err != nil || len(report.Cases) < 50 || !slices.Equal(failed, c.failed) || got.Status != len(c.failed) {
			t.Errorf("%q: status %d, %q fail: %v", c.args, got.Status, failed, err)
		}
	}
}

func TestPerfettoBarsOfOneLaneNest(t *testing.T) {
	type bar struct {
		Name, Ph          string
		Ts, Dur, Pid, Tid int64
	}
	text := clitest.OK(t, "requests", clitest.Fixture("incidents/llamacpp.parquet"), "--format", "perfetto")
	ends := map[[2]int64][]int64{}
	counts := map[string]int{}
	for _, b := range clitest.Decode[struct{ TraceEvents []bar }](t, text)[0].TraceEvents {
		if b.Ph != "X" {
			continue
		}
		lane := [2]int64{b.Pid, b.Tid}
		around := slices.DeleteFunc(ends[lane], func(end int64) bool { return end <= b.Ts })
		if len(around) > 0 && around[len(around)-1] < b.Ts+b.Dur {
			t.Fatalf("%+v sticks out", b)
		}
		ends[lane] = append(around, b.Ts+b.Dur)
		counts[b.Name]++
	}
	if counts["waiting"] < 200 || counts["stalled"] < 2 || len(ends) < 40 || len(ends) > 45 {
		t.Errorf("%d waits and %d stalls in %d lanes", counts["waiting"], counts["stalled"], len(ends))
	}
}
