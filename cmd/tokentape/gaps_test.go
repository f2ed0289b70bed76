package main

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestTrafficThatTheTapeLacksIsToldWithItsCause(t *testing.T) {
	const loss = `{"exchange":"gone","kind":"loss","error":"3 connections were refused ::error::planted"}` + "\n"
	path := clitest.WriteFile(t, "lossy.jsonl", scriptedRows(sweep()...)+loss)
	for _, command := range []string{"analyze", "check"} {
		clitest.Contains(t, clitest.OK(t, command, path), "1 gap in recording", "3 connections were refused")
	}
	wantValues(t, clitest.OK(t, "check", path, "--format", "json"), "gaps=1")
	log := clitest.OK(t, "check", path, "--format", "github")
	if !strings.Contains(log, "1 gap in recording") || strings.Contains(log, "planted") {
		t.Errorf("the workflow's log should count the gap, and not quote it:\n%s", log)
	}
}
