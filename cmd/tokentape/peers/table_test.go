//go:build peers

package peers

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func TestPeerPyarrowReadsTheTableOfRequests(t *testing.T) {
	tapes, _ := filepath.Glob(clitest.Fixture("servers/[l-z]*.jsonl"))
	tapes = append(tapes, clitest.Fixture("metrics/run.jsonl"), clitest.WriteFile(t, "sparse.jsonl", sparseRows))
	stem := filepath.Join(t.TempDir(), "requests")
	for _, format := range []string{"jsonl", "csv", "parquet", "arrow"} {
		clitest.OK(t, slices.Concat([]string{"requests", "--text", "-o", stem + "." + format}, tapes)...)
	}
	got := runPeer(t, "tools", "python", "-c", `
import json, sys, pyarrow as pa, pyarrow.csv as csv, pyarrow.parquet as pq
stem = sys.argv[1]
want = [json.loads(line) for line in open(stem + ".jsonl", encoding="utf-8")]
arrow = pa.ipc.open_stream(stem + ".arrow").read_all()
arrow.validate(full=True)
for table in arrow, pq.read_table(stem + ".parquet"):
    rows = table.to_pylist()
    print(sum(row.pop("losses") for row in rows), sum(len(row.pop("itl_ms")) for row in rows) > 1000, end=" ")
    for row in rows:
        del row["lost_exchanges"], row["benchmark"]
        row.update(labels=dict(row["labels"]), tool_calls=json.loads(row["tool_calls"]), tensors=json.loads(row["tensors"]))
    print(rows == want)
sheet = csv.read_csv(stem + ".csv", parse_options=csv.ParseOptions(newlines_in_values=True))
print(all(sheet[name].to_pylist() == [row[name] for row in want] for name in ("start_unix_ns", "ttft_ms", "output_tokens", "result")))
pq.write_table(arrow, stem + "-pyarrow.parquet", row_group_size=7)
`, stem)
	if want := "1 True True\n1 True True\nTrue\n"; got != want {
		t.Errorf("pyarrow printed %q, want %q", got, want)
	}

	duckDB(t, "COPY (FROM '%s.parquet') TO '%[1]s-duckdb.parquet'", stem)
	want := clitest.OK(t, slices.Concat([]string{"analyze", "--format", "json", "--group-by", "labels"}, tapes)...)
	for _, writer := range []string{"pyarrow", "duckdb"} {
		if diff := cmp.Diff(want, clitest.OK(t, "analyze", "--format", "json", "--group-by", "labels", stem+"-"+writer+".parquet")); diff != "" {
			t.Errorf("the table rewritten by %s gives another summary:\n%s", writer, diff)
		}
	}
}
