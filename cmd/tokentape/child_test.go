package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestACommandThatCannotRunIsRefusedInOneLine(t *testing.T) {
	stream := chatStream(t, 6, false)
	for _, args := range [][]string{{"record", "--upstream", "http://127.0.0.1:1", "--out", t.TempDir()}, {"replay", stream}, {"repro", stream}} {
		for says, command := range map[string][]string{"no command after --": {"--"}, "separate words": {"--", "no-such app.py"}} {
			got := clitest.Run(t, slices.Concat(args, command)...)
			if got.Status != 2 || !strings.Contains(got.Stderr, says) || strings.Count(got.Stderr, "\n") != 1 {
				t.Errorf("%q %q: %+v", args, command, got)
			}
		}
	}
}

func TestACommandIsServedOnABarePort(t *testing.T) {
	clitest.OK(t, "replay", chatStream(t, 6, false), "--listen", "0", "--", buildClient(t, "client"), "none")
}

func TestACommandWhoseTrafficWasFilteredOutIsToldSo(t *testing.T) {
	url, _ := startListener(t)
	got := clitest.Run(t, "record", "--upstream", "openai="+url, "--out", t.TempDir(), "--include", "/other", "--", buildClient(t, "client"), "none")
	clitest.Contains(t, got.Stderr, "Nothing was recorded", "--include")
}
