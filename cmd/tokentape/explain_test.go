package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestExplainPrintsCommandsThatListItsEvidence(t *testing.T) {
	tape := clitest.Fixture("incidents/llamacpp.parquet")
	episodes := clitest.Decode[explain.Explanation](t, clitest.OK(t, "explain", tape, "--format", "json"))[0].Episodes
	listed := func(command string) []string {
		_, flags, _ := strings.Cut(strings.ReplaceAll(command, "'", ""), " --since ")
		args := append([]string{"requests", tape, "--format", "jsonl", "--since"}, strings.Fields(flags)...)
		var ids []string
		for _, row := range clitest.Decode[struct{ Exchange string }](t, clitest.OK(t, args...)) {
			ids = append(ids, row.Exchange)
		}
		slices.Sort(ids)
		return ids
	}
	queue := episodes[0]
	clitest.Contains(t, strings.Join(queue.Evidence, "\n"), "nightly sent 40 requests")
	if burst := listed(queue.Commands[0]); len(burst) != 40 {
		t.Errorf("%s lists %d requests", queue.Commands[0], len(burst))
	}
	pause := episodes[1]
	if stopped := listed(pause.Commands[0]); !slices.Equal(stopped, slices.Sorted(slices.Values(pause.Exchanges))) {
		t.Errorf("%s lists %v, and not %v", pause.Commands[0], stopped, pause.Exchanges)
	}
}

func TestAnalyzePointsToExplainOnlyIfTheTailIsBad(t *testing.T) {
	tape := clitest.Fixture("incidents/llamacpp.parquet")
	const pointer = "To see why: tokentape explain "
	clitest.Contains(t, clitest.OK(t, "analyze", tape), "ms at p99, against a median of", pointer)
	clitest.Contains(t, clitest.OK(t, "analyze", tape, "--since", "2026-12-27T13:21:00Z"), "TPOT is 24.9 ms at p99", pointer)
	if calm := clitest.OK(t, "analyze", tape, "--until", "2026-12-27T13:20:34Z"); strings.Contains(calm, pointer) {
		t.Errorf("before the burst it says:\n%s", calm)
	}
}

func TestTheReportOfAFilteredRunStillKnowsTheCulprit(t *testing.T) {
	page := clitest.OK(t, "analyze", clitest.Fixture("incidents/llamacpp.parquet"), "--where", "labels.tenant!=nightly", "--format", "html")
	clitest.Contains(t, reportData(t, page), `"cause":"queueing"`, `"culprit":"labels.tenant=nightly"`)
}
