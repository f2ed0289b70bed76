// Package clitest runs the real tokentape binary from tests.
package clitest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

var (
	binary          string
	developersCache = os.Getenv("HF_HUB_CACHE")
)

// Main builds the binary, with the race detector if the test has it, and runs the tests.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "tokentape-test-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "tokentape")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled), "-ldflags=-s -w", "-o", binary, "./cmd/tokentape")
	build.Dir = Root()
	build.Stderr = os.Stderr
	status := 1
	if build.Run() == nil {
		status = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// Binary returns the path of the binary that Main built.
func Binary() string { return binary }

// Root returns the top folder of the checkout.
func Root() string {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		// The nearest go.mod would not do, since the peer tests have their own.
		if _, err := os.Stat(filepath.Join(dir, "cmd", "tokentape")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("the test does not run inside the checkout")
}

// Fixture returns the path of a file under testdata.
func Fixture(name string) string { return filepath.Join(Root(), "testdata", name) }

// A Result is what a finished command gave.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Command prepares tokentape with args. It is killed when the test ends, or after five minutes.
func Command(t testing.TB, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if os.Getenv("HF_HUB_CACHE") == developersCache {
		// A tokenizer that happens to be cached on this machine must not count tokens.
		cmd.Env = append(cmd.Env, "HF_HUB_CACHE="+filepath.Join(filepath.Dir(binary), "no-models"))
	}
	return cmd
}

// Finish runs a prepared command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs tokentape with args.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// OK runs tokentape, requires exit status 0 and returns its standard output.
func OK(t testing.TB, args ...string) string {
	t.Helper()
	got := Run(t, args...)
	if got.Status != 0 {
		t.Fatalf("tokentape %s: exit status %d\n%s", strings.Join(args, " "), got.Status, got.Stderr)
	}
	return got.Stdout
}

// Decode parses a sequence of JSON values.
func Decode[T any](t testing.TB, text string) []T {
	t.Helper()
	var values []T
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		values = append(values, value)
	}
}

// WriteFile writes a file in a new temporary folder and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Contains fails the test unless text has every one of wants.
func Contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !Says(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// Says reports whether text has a phrase, which may be wrapped anywhere.
func Says(text, phrase string) bool {
	return strings.Contains(text, phrase) || strings.Contains(continuation.ReplaceAllString(text, " "), phrase)
}

var continuation = regexp.MustCompile(`\n +`)
