//go:build peers

package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// sparseRows has the zeros and empty values that must not turn into nulls, and the reverse.
const sparseRows = `{"exchange":"timed","kind":"request","start_unix_ns":1767323045000000001,"offset_ns":0,"method":"POST","headers":[],"labels":{"tenant":"a","empty":""},"scrubbed":false,"sample_rate":0.5}
{"exchange":"timed","kind":"response","offset_ns":5,"status":200,"headers":[{"name":"a","value":""},{"name":"a","value":"2"}]}
{"exchange":"timed","kind":"chunk","offset_ns":6,"data":""}
{"exchange":"timed","kind":"chunk","offset_ns":7,"data_b64":"/wA="}
{"exchange":"timed","kind":"end","offset_ns":8,"sent_ns":0,"blocked_ns":0,"outcome":"complete"}
{"exchange":"untimed","kind":"request","source":"body"}
{"exchange":"untimed","kind":"chunk","data":"x"}
{"exchange":"untimed","kind":"end","outcome":"complete"}
{"exchange":"gone","kind":"loss","lost_exchanges":0,"error":"full"}
`

func parquetTape(t *testing.T, inputs ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tape.parquet")
	clitest.OK(t, append([]string{"convert", "-o", path}, inputs...)...)
	return path
}

func duckDB(t *testing.T, query string, args ...any) string {
	t.Helper()
	return runPeer(t, "tools", "duckdb", "-list", "-noheader", "-nullvalue", "None", "-c", fmt.Sprintf(query, args...))
}

func TestPeerReadersSeeNullsWhereTheyBelong(t *testing.T) {
	path := parquetTape(t, clitest.WriteFile(t, "sparse.jsonl", sparseRows))
	const want = `timed|0|1767323045000000001|0|None|POST|0|2|None|None|None|None|None
timed|1|1767323045000000001|5|None|None|2|None|200|None|None|None|None
timed|2|1767323045000000001|6|0|None|None|None|None|None|None|None|None
timed|3|1767323045000000001|7|2|None|None|None|None|None|None|None|None
timed|4|1767323045000000001|8|None|None|None|None|None|0|None|None|None
untimed|0|None|None|None|None|None|None|None|None|None|None|None
untimed|1|None|None|1|None|None|None|None|None|None|None|None
untimed|2|None|None|None|None|None|None|None|None|None|None|None
gone|0|None|None|None|None|None|None|None|None|0|None|None
`
	for reader, got := range map[string]string{
		"DuckDB": duckDB(t, `SELECT exchange, seq, start_unix_ns, offset_ns, octet_length(data), method, len(headers), cardinality(labels),
			status, blocked_ns, lost_exchanges, lost_bytes, part FROM '%s'`, path),
		"pyarrow": runPeer(t, "tools", "python", "-c", `
import sys, pyarrow.parquet as pq
names = "exchange seq start_unix_ns offset_ns data method headers labels status blocked_ns lost_exchanges lost_bytes part".split()
for row in pq.read_table(sys.argv[1]).to_pylist():
    print(*(len(row[n]) if isinstance(row[n], (bytes, list)) else row[n] for n in names), sep="|")
`, path),
	} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", reader, diff)
		}
	}
}

const pyarrowRewrites = `
import sys, pyarrow.compute as pc, pyarrow.parquet as pq
table, out = pq.read_table(sys.argv[1]), sys.argv[2]
delta = {"exchange": "DELTA_BYTE_ARRAY", "kind": "DELTA_BYTE_ARRAY", "data": "DELTA_LENGTH_BYTE_ARRAY", "seq": "DELTA_BINARY_PACKED",
         "offset_ns": "BYTE_STREAM_SPLIT", "sample_rate": "BYTE_STREAM_SPLIT", "status": "DELTA_BINARY_PACKED", "scrubbed": "RLE"}
for name, options in {
    "default": {},
    "plain": dict(use_dictionary=False, compression="none", write_statistics=False),
    "small-groups": dict(row_group_size=7, compression="gzip"),
    "small-pages": dict(data_page_size=1, write_batch_size=3, dictionary_pagesize_limit=200, compression="lz4"),
    "v1": dict(version="1.0", use_compliant_nested_type=False, compression="brotli"),
    "v2": dict(data_page_version="2.0", write_page_index=True, write_page_checksum=True, row_group_size=100, compression="zstd"),
    "delta": dict(data_page_version="2.0", use_dictionary=False, column_encoding=delta),
}.items():
    pq.write_table(table, f"{out}/pyarrow-{name}.parquet", **options)
pq.write_table(table.select(table.column_names[::-1]).append_column("extra", table["seq"]), f"{out}/pyarrow-reordered.parquet")
pq.write_table(table.filter(pc.field("exchange") != "untimed"), f"{out}/pyarrow-filtered.parquet", row_group_size=50)
`

func TestPeerRewrittenTapesReadBackTheSame(t *testing.T) {
	inputs, _ := filepath.Glob(clitest.Fixture("servers/[lmos]*.jsonl"))
	path := parquetTape(t, append(inputs, clitest.WriteFile(t, "sparse.jsonl", sparseRows), clitest.Fixture("imports/vllm.json"))...)
	out := t.TempDir()
	runPeer(t, "tools", "python", "-c", pyarrowRewrites, path, out)
	duckDB(t, `COPY (FROM '%[1]s') TO '%[2]s/duckdb-default.parquet';
		COPY (FROM '%[1]s') TO '%[2]s/duckdb-v2.parquet' (PARQUET_VERSION v2, COMPRESSION zstd, ROW_GROUP_SIZE 100);
		COPY (FROM '%[1]s') TO '%[2]s/duckdb-plain.parquet' (DICTIONARY_SIZE_LIMIT 1, COMPRESSION lz4_raw);
		COPY (FROM '%[1]s') TO '%[2]s/duckdb-delta.parquet' (DICTIONARY_SIZE_LIMIT 1, PARQUET_VERSION v2, COMPRESSION uncompressed);
		COPY (FROM '%[1]s' WHERE exchange <> 'untimed') TO '%[2]s/duckdb-filtered.parquet'`, path, out)

	whole := clitest.OK(t, "convert", path)
	var filtered strings.Builder
	for line := range strings.Lines(whole) {
		if !strings.HasPrefix(line, `{"exchange":"untimed"`) {
			filtered.WriteString(line)
		}
	}
	files, err := os.ReadDir(out)
	if err != nil || len(files) != 14 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		want := whole
		if strings.Contains(file.Name(), "filtered") {
			want = filtered.String()
		}
		got := clitest.Run(t, "convert", filepath.Join(out, file.Name()))
		if got.Status != 0 || got.Stdout != want {
			t.Errorf("%s: %s\n%.1000s", file.Name(), got.Stderr, cmp.Diff(want, got.Stdout))
		}
	}
}
