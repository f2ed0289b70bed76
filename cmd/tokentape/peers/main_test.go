//go:build peers

// Package peers tests the real binary against real servers, clients and
// readers. .ci/peers installs them; a missing one fails its test.
package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// peer returns the path of a program in one of the environments under $PEERS.
func peer(t testing.TB, environment, program string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("PEERS"), environment, "bin", program)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; set PEERS to a folder and run .ci/peers", err)
	}
	return path
}

// runPeer requires a program to succeed and returns its standard output.
func runPeer(t testing.TB, environment, program string, args ...string) string {
	t.Helper()
	got := clitest.Finish(t, exec.CommandContext(t.Context(), peer(t, environment, program), args...))
	if got.Status != 0 {
		t.Fatalf("%s: exit status %d\n%s", program, got.Status, got.Stderr)
	}
	return got.Stdout
}
