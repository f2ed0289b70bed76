package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestHopsBlameTheGatewayForWhatOnlyItsSideShows(t *testing.T) {
	side := func(seed uint64, alter func(int, *scripted)) string {
		return noisyRun(t, seed, 30, func(i int, x *scripted) {
			*x = threeTokens(x.id, x.start, 100)
			x.request = fmt.Sprintf(`{"stream":true,"messages":[{"role":"user","content":"Question %d"}]}`, i)
			alter(i, x)
		})
	}
	inner := side(1, func(int, *scripted) {})
	outer := side(2, func(i int, x *scripted) {
		for j := range x.chunks {
			x.chunks[j].at += 7
		}
		if i == 4 {
			x.chunks = x.chunks[:2]
		}
	})
	wantValues(t, clitest.OK(t, "compare", "--hops", outer, inner, "--format", "json"),
		`paired=30 added_ttft_ms.p50=7 changed.text=1 changed.result=1 findings.0.id="truncated-stream" findings.0.gateway=1 findings.0.upstream=0`)
	text := clitest.OK(t, "compare", "--hops", outer, inner)
	clitest.Contains(t, text, "truncated-stream is the gateway's doing")
	_, command, _ := strings.Cut(text, "tokentape ")
	command, _, _ = strings.Cut(command, "\n")
	if got := clitest.Run(t, strings.Fields(command)...); got.Status != 1 || !strings.Contains(got.Stdout, "The outputs differ") {
		t.Errorf("%s: %+v", command, got)
	}
	clitest.Contains(t, clitest.OK(t, "compare", "--hops", inner, outer), "the wrong way round")
	wantValues(t, clitest.OK(t, "compare", "--hops", outer, inner, "--format", "json", "--where", "result=failed"), "paired=1 only_inner=0")
}

func TestHopsOfTheSimulatedGateway(t *testing.T) {
	dir := filepath.Join(clitest.Root(), "..", "shared", "cases", "hops")
	expected, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	if err != nil {
		t.Skip("the cases are absent")
	}
	got := clitest.OK(t, "compare", "--hops", filepath.Join(dir, "outer.parquet"), filepath.Join(dir, "inner.parquet"), "--format", "json")
	for path := range strings.FieldsSeq("paired only_outer only_inner retried changed.text changed.finish_reason changed.usage changed.mode added_ttft_ms.p50") {
		if got, want := fmt.Sprintf("%.2f", gjson.Get(got, path).Num), fmt.Sprintf("%.2f", gjson.GetBytes(expected, path).Num); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
