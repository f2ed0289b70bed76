package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func requestTable(t *testing.T, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "requests.parquet")
	clitest.OK(t, append([]string{"requests", "-o", path}, args...)...)
	return path
}

func TestTablesOfShardsGiveTheAnswerOfOnePass(t *testing.T) {
	const loss = `{"exchange":"gone","kind":"loss","lost_exchanges":7,"error":"full"}` + "\n"
	servers, _ := filepath.Glob(clitest.Fixture("servers/[l-z]*.jsonl"))
	shards := [][]string{
		servers, {clitest.Fixture("metrics/run.jsonl")}, {clitest.WriteFile(t, "only-loss.jsonl", loss)},
		{clitest.WriteFile(t, "lossy.jsonl", loss+scriptedRows(sweep()...))},
	}
	var tables []string
	for _, shard := range shards {
		tables = append(tables, requestTable(t, append(shard, "--text")...))
	}
	for _, args := range [][]string{
		{"analyze", "--format", "json", "--group-by", "labels.rate,dialect", "--goodput", "ttft:300"},
		{"analyze", "--format", "json", "--where", "ttft_ms>100", "--skip", "2"},
		{"requests", "--format", "jsonl", "--text"},
	} {
		want := clitest.OK(t, slices.Concat(args, slices.Concat(shards...))...)
		if diff := cmp.Diff(want, clitest.OK(t, slices.Concat(args, tables)...)); diff != "" {
			t.Errorf("%q differs from tapes to tables:\n%s", args, diff)
		}
	}
	wantValues(t, summaryJSON(t, tables...), "lost=14 losses=2")
	wantValues(t, clitest.OK(t, "compare", "--format", "json", shards[1][0], tables[1]), "changes.0.difference.value=0 b.itl_ms.n=189")
}

func TestATableKeepsWhatABenchmarkSaysOfItsRun(t *testing.T) {
	for _, name := range []string{"vllm.json", "sglang.jsonl", "llmperf.json"} {
		table := requestTable(t, imported(name), "--text")
		if diff := cmp.Diff(summaryJSON(t, imported(name)), summaryJSON(t, table)); diff != "" {
			t.Errorf("%s differs from its table:\n%s", name, diff)
		}
		wantLines(t, requestFields(t, table, "input_token_source"), requestFields(t, imported(name), "input_token_source")...)
	}
}

func TestATableRefusesWhatNeedsBytes(t *testing.T) {
	table := requestTable(t, clitest.Fixture("metrics/run.jsonl"))
	wantRefusal(t, "has no bodies", "analyze", table, "--definitions", "vllm")
	wantRefusal(t, "has no bodies", "requests", table, "--grep", "upon")
	wantRefusal(t, "has no text", "requests", table, "--text")
	wantRefusal(t, "not a tape", "convert", table, "--to", "jsonl")
}

func TestADamagedTableIsReported(t *testing.T) {
	run := clitest.Fixture("metrics/run.jsonl")
	data, err := os.ReadFile(requestTable(t, run))
	if err != nil {
		t.Fatal(err)
	}
	copy(data[40:], strings.Repeat("\xff", 200))
	got := clitest.Run(t, "analyze", "--format", "json", run, clitest.WriteFile(t, "bad.parquet", string(data)))
	wantValues(t, got.Stdout, "requests.total=28")
	if got.Status != 3 {
		t.Errorf("exit status %d, want 3", got.Status)
	}
	clitest.Contains(t, got.Stderr, "bad.parquet: row group 0 is damaged")
}

func TestCSVCellsStayText(t *testing.T) {
	x := threeTokens("@x", 0, 100)
	x.chunks[0], x.request, x.requestID = textAt(100, "=1+1,\"\n"), `{"model":" -2+3"}`, "a\x1b[2J"
	rows, err := csv.NewReader(strings.NewReader(clitest.OK(t, "requests", scriptedTape(t, x), "--format", "csv", "--text"))).ReadAll()
	if err != nil || len(rows) != 2 {
		t.Fatal(rows, err)
	}
	for name, want := range map[string]string{
		"exchange": "'@x", "model": "' -2+3", "text": "'=1+1,\"\n two.", "request_id": `a\x1b[2J`, "ttft_ms": "100", "server.queue_ms": "", "reported.output_tokens": "3",
	} {
		if got := rows[1][slices.Index(rows[0], name)]; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestRequestsIntoAJSONFileAreJSONLines(t *testing.T) {
	run := clitest.Fixture("metrics/run.jsonl")
	path := filepath.Join(t.TempDir(), "rows.json")
	clitest.OK(t, "requests", run, "-o", path)
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(clitest.OK(t, "requests", run, "--format", "jsonl"), string(written)); diff != "" {
		t.Error(diff)
	}
}
