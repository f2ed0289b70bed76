package main

import (
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestDemoLeavesATapeWithOneFaultyStreamAndOneIncident(t *testing.T) {
	dir := t.TempDir()
	clitest.Contains(t, clitest.OK(t, "demo", "--out", dir), "TTFT", "cumulative-text", "tokentape requests "+dir,
		"1 episode", "queueing: ", "Culprit: labels.tenant=nightly")
	summary := clitest.Decode[struct {
		Requests struct{ Total, OK int }
		Findings map[string]int
	}](t, clitest.OK(t, "analyze", dir, "--where", "labels.tenant=null", "--format", "json"))[0]
	if r := summary.Requests; r.Total != 8 || r.OK != 8 || summary.Findings["cumulative-text"] != 1 {
		t.Errorf("got %+v", summary)
	}
}
