//go:build peers

package peers

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// An inference is what tritonclient decoded, under the keys of a row of requests.
type inference struct {
	Tensors []struct {
		Name, Datatype string
		Shape          []int
		Values         []any
	}
}

func TestPeerTritonClientGetsTheSameArraysDirectlyRecordedAndReplayed(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), peer(t, "triton", "python"), "testdata/triton_server.py")
	if _, err := cmd.StdinPipe(); err != nil { // the server runs while this is open
		t.Fatal(err)
	}
	urls := clitest.StartCommand(t, cmd).Await(`gRPC (\S+) HTTP (\S+)\n`)[1:]
	call := func(grpcURL, httpURL string) string {
		return runPeer(t, "triton", "python", "testdata/triton_client.py", grpcURL, httpURL)
	}
	direct := call(urls[0], urls[1])
	clitest.Contains(t, direct, "[-7.0, 0.0, 1024.125, 3.0, -1.25, 0.5]", "NOT_FOUND", `[" prompt"]`)

	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", urls[0], "--upstream", urls[1], "--listen", "127.0.0.1:0", "--out", dir)
	proxies := recorder.Await(`Recording (\S+) ->.*\n.*Recording (\S+) ->`)[1:]
	if diff := cmp.Diff(direct, call(proxies[0], proxies[1])); diff != "" {
		t.Errorf("through the recorder:\n%s", diff)
	}
	recorder.Stop(os.Interrupt)

	rows := clitest.OK(t, "requests", dir, "--format", "jsonl", "--text")
	if diff := cmp.Diff(clitest.Decode[inference](t, direct), clitest.Decode[inference](t, rows), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("in tokentape requests:\n%s", diff)
	}

	for _, flags := range [][]string{{"--speed", "1"}, {"--speed", "0", "--shape", "split"}} {
		replayed := clitest.Start(t, append([]string{"replay", dir, "--listen", "127.0.0.1:0"}, flags...)...)
		if diff := cmp.Diff(direct, call(replayed.URL, replayed.URL)); diff != "" {
			t.Errorf("from replay %v:\n%s", flags, diff)
		}
	}

	// Scrubbed, the tape still decodes to tensors of the same shapes.
	scrubbed := clitest.WriteFile(t, "scrubbed.jsonl", clitest.OK(t, "scrub", dir))
	rows = clitest.OK(t, "requests", scrubbed, "--format", "jsonl", "--text")
	shapesOnly := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Name" || p.Last().String() == ".Values" }, cmp.Ignore())
	if diff := cmp.Diff(clitest.Decode[inference](t, direct), clitest.Decode[inference](t, rows), cmpopts.EquateEmpty(), shapesOnly); diff != "" {
		t.Errorf("after scrub:\n%s", diff)
	}
	if strings.Contains(rows, "walrus") || strings.Contains(rows, "1024.125") || strings.Contains(rows, "tensor-mismatch") {
		t.Errorf("after scrub:\n%s", rows)
	}
}
