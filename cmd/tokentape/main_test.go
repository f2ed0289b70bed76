package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestUnreadableFileGetsOneLineWithNameCauseAndRemedy(t *testing.T) {
	dir := t.TempDir()
	whole := filepath.Join(dir, "whole.parquet")
	clitest.OK(t, "convert", clitest.Fixture("servers/llamacpp-chat-stream.jsonl"), "-o", whole)
	data, err := os.ReadFile(whole)
	if err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{
		filepath.Join(dir, "missing.parquet"):                           "no such file",
		clitest.WriteFile(t, "empty.parquet", ""):                       "empty",
		clitest.WriteFile(t, "cut.parquet", string(data[:len(data)/2])): "cut short",
		clitest.WriteFile(t, "photo.png", "\x89PNG\r\n\x1a\n\x00\x00"):  "not a",
	} {
		got := clitest.Run(t, "convert", path)
		if got.Status != 2 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 {
			t.Errorf("%s: %+v", path, got)
		}
		clitest.Contains(t, got.Stderr, path, cause, "; ")
	}
}
