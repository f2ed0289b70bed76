//go:build unix

package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestWatchSeesEachRequestOnceAcrossSealsAndKills(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tapes")
	watcher := clitest.Start(t, "watch", dir, "--metrics", "127.0.0.1:0")
	watcher.Await("waiting for a recorder")
	upstream := startUpstream(t, steadyStream)
	for round, signal := range []os.Signal{os.Kill, os.Kill, syscall.SIGTERM} {
		recorder := clitest.Start(t, recordArgs(upstream, dir, "--roll-size", "64KiB", "--roll-age", "100ms")...)
		ctx, stop := context.WithTimeout(t.Context(), 700*time.Millisecond)
		if signal == os.Kill {
			time.AfterFunc(500*time.Millisecond, func() { _ = recorder.Cmd.Process.Kill() })
		}
		load(ctx, recorder.URL, round)
		stop()
		recorder.Stop(signal)
	}
	var want []string
	for _, x := range recorded(t, dir) {
		want = append(want, x.ID)
	}
	for _, id := range slices.Backward(want) {
		watcher.Await(id)
	}
	ended := watcher.Stop(os.Interrupt)
	var got []string
	for _, row := range clitest.Decode[struct{ Exchange string }](t, ended.Stdout) {
		got = append(got, row.Exchange)
	}
	if len(got) != len(want) || len(want) < 20 || ended.Status != 0 {
		t.Errorf("%d rows for %d exchanges, and status %d: %s", len(got), len(want), ended.Status, ended.Stderr)
	}
}

func TestWatchRefusesWhatItCannotFollow(t *testing.T) {
	wantRefusal(t, "is a file", "watch", clitest.Fixture("metrics/run.jsonl"))
	wantRefusal(t, "need the whole run", "watch", t.TempDir(), "--where", "turn>1")
	wantRefusal(t, "needs a terminal", "watch", t.TempDir(), "--format", "top")
}
