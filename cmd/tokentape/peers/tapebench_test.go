//go:build peers

package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// The benchmark fails if tokentape's medians differ from DuckDB's, or a proxy loses an event.
func TestPeerBenchmarkRunsAndItsAnswersAgree(t *testing.T) {
	bench := exec.CommandContext(t.Context(), "go", "run", "./cmd/tapebench", "-tokentape", clitest.Binary(), "-shrink", "200", "-runs", "1")
	bench.Dir = clitest.Root()
	bench.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Dir(peer(t, "tools", "duckdb")))
	got := clitest.Finish(t, bench)
	if got.Status != 0 || strings.Contains(got.Stderr, "duckdb is not") {
		t.Fatal(got.Stderr)
	}
	clitest.Contains(t, got.Stdout, "| Responses numbers |", "| nginx |", "sealing every", "bytes a chunk", "ten times the chunks", "explain, on 5000 requests",
		"live capture", "linking requests", "Realtime socket", "watch, following")
}
