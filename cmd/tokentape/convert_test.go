package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

func imported(name string) string { return clitest.Fixture("imports/" + name) }

// requestFields returns a line per request, with the named fields.
func requestFields(t *testing.T, path string, names ...string) (lines []string) {
	t.Helper()
	for _, row := range clitest.Decode[map[string]json.RawMessage](t, clitest.OK(t, "requests", path, "--format", "jsonl", "--text")) {
		var fields []string
		for _, name := range names {
			fields = append(fields, string(row[name]))
		}
		lines = append(lines, strings.Join(fields, " "))
	}
	return lines
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// filesBelow lists hidden files too.
func filesBelow(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if name, _ := filepath.Rel(dir, path); name != "." {
			names = append(names, filepath.ToSlash(name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestOneReplyReadsTheSameFromEveryFormat(t *testing.T) {
	for name, ttft := range map[string]string{
		"curl.sse": "null", "curl-v-meter.txt": "null", "chunks.jsonl": "null", "chrome.har": "null", "vcrpy.yaml": "null", "ruby-vcr.yml": "null",
		"go-vcr.yaml": "null", "curl-trace.txt": "50.836", "chunks-timed.jsonl": "100", "aiperf-raw.jsonl": "100", "genai-perf.json": "100",
	} {
		rows := requestFields(t, imported(name), "result", "text", "output_tokens", "findings", "ttft_ms")
		if got, want := rows[len(rows)-1], `"ok" "Hello, café. Bye" 3 ["missing-role"] `+ttft; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestPastingIsNotBlamedOnTheServerButACutIs(t *testing.T) {
	events := strings.Split(clitest.OK(t, "convert", imported("curl.sse"), "--to", "body"), "\n\n")
	pasted := func(count int) string { return "  " + strings.Join(events[:count], "\n  ") + "\n" }
	for _, test := range []struct{ text, findings, note string }{
		{"I get:\n```\n" + pasted(5) + "```\n", "[]", "mended what pasting did"},
		// Only the prompt shows that the server, and not the person, stopped there.
		{"I get:\n```\n" + pasted(2) + "```\n", "[]", "its end, so only what is shown is judged"},
		{"$ curl localhost\n" + pasted(2) + "$ \n", `["truncated-stream"]`, "mended what pasting did"},
	} {
		path := clitest.WriteFile(t, "report.md", test.text)
		wantLines(t, requestFields(t, path, "findings"), test.findings)
		clitest.Contains(t, clitest.Run(t, "analyze", path).Stderr, test.note)
	}
}

func TestMergedFilesGetUniqueIDs(t *testing.T) {
	dir := t.TempDir()
	first, second := filepath.Join(dir, "first.parquet"), filepath.Join(dir, "second.jsonl")
	clitest.OK(t, "convert", imported("curl.sse"), imported("chrome.har"), "-o", first)
	clitest.OK(t, "convert", first, imported("go-vcr.yaml"), "-o", second)
	ids := requestFields(t, second, "exchange")
	if len(ids) != 3 || ids[0] != `"e1"` || ids[1] != `"e1-2"` || ids[2] == ids[0] || ids[2] == ids[1] {
		t.Errorf("ids %v", ids)
	}
}

func TestConvertToBody(t *testing.T) {
	want, err := os.ReadFile(imported("curl.sse"))
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, []string{clitest.OK(t, "convert", imported("vcrpy.yaml"), "--to", "body", "--id", "e2")}, string(want))
}

func TestHARRoundTripKeepsAllButChunkTimes(t *testing.T) {
	inputs, _ := filepath.Glob(clitest.Fixture("servers/[lmos]*.jsonl"))
	dir := t.TempDir()
	whole, har := filepath.Join(dir, "all.parquet"), filepath.Join(dir, "all.har")
	clitest.OK(t, append([]string{"convert", "-o", whole, imported("vcrpy.yaml"), imported("curl.sse")}, inputs...)...)
	clitest.OK(t, "convert", whole, "-o", har)
	fields := []string{"dialect", "url", "result", "status", "text", "tensors", "output_tokens"}
	wantLines(t, requestFields(t, har, fields...), requestFields(t, whole, fields...)...)

	timed := clitest.Fixture("servers/llamacpp-chat-stream.jsonl")
	clitest.OK(t, "convert", timed, "-o", har, "--force")
	wantLines(t, requestFields(t, har, "start_unix_ns", "ttfb_ms", "e2e_ms"), requestFields(t, timed, "start_unix_ns", "ttfb_ms", "e2e_ms")...)
	wantLines(t, requestFields(t, har, "ttft_ms"), "null")
}

func TestConvertToMooncake(t *testing.T) {
	var rows strings.Builder
	shared := strings.Repeat("word ", 500)
	for i, r := range []struct {
		startMS int64
		prompt  string
		status  int
	}{{1250, shared + "a", 200}, {1000, shared + "b", 200}, {1100, "c", 500}, {1500, "d" + shared, 200}} {
		fmt.Fprintf(&rows, `{"exchange":"%[1]d","kind":"request","start_unix_ns":%[2]d,"target":"/v1/completions","data":"{\"prompt\":\"%[3]s\"}"}
{"exchange":"%[1]d","kind":"response","status":%[4]d}
{"exchange":"%[1]d","kind":"chunk","data":"{\"choices\":[{\"text\":\"x\",\"finish_reason\":\"stop\"}],\"usage\":{\"prompt_tokens\":600,\"completion_tokens\":7}}"}
{"exchange":"%[1]d","kind":"end","outcome":"complete"}
`, i, r.startMS*1e6, r.prompt, r.status)
	}
	got := clitest.Run(t, "convert", clitest.WriteFile(t, "tape.jsonl", rows.String()), "--to", "mooncake")
	wantLines(t, strings.Fields(got.Stdout),
		`{"timestamp":0,"input_length":600,"output_length":7,"hash_ids":[0,1]}`,
		`{"timestamp":250,"input_length":600,"output_length":7,"hash_ids":[0,2]}`,
		`{"timestamp":500,"input_length":600,"output_length":7,"hash_ids":[3,4]}`)
	clitest.Contains(t, got.Stderr, "left out 1 request")

	wantLines(t, []string{clitest.OK(t, "convert", clitest.WriteFile(t, "trace.jsonl", got.Stdout), "--to", "mooncake")}, got.Stdout)
}

func TestFailedConvertLeavesNothingAndOverwritesNothing(t *testing.T) {
	existing := clitest.WriteFile(t, "kept.jsonl", "precious")
	dir := filepath.Dir(existing)
	shuffled := clitest.WriteFile(t, "shuffled.jsonl", `{"exchange":"a","kind":"request"}
{"exchange":"b","kind":"request"}
{"exchange":"a","kind":"end"}`)
	for cause, args := range map[string][]string{
		"pass --force":       {imported("curl.sse"), "-o", existing},
		"folder or pass":     {clitest.WriteFile(t, "kept.jsonl", `{"exchange":"a","kind":"request"}`), "-o", dir},
		"not together":       {shuffled, "-o", existing, "--force"},
		"are not together":   {imported("curl.sse"), shuffled, "-o", filepath.Join(dir, "new") + "/"},
		"names no format":    {imported("curl.sse"), "-o", filepath.Join(dir, "new.xlsx")},
		"several exchanges":  {imported("vcrpy.yaml"), "-o", filepath.Join(dir, "new.sse")},
		"and no bytes":       {imported("vllm.json"), "-o", filepath.Join(dir, "new.har")},
		"has a start time":   {imported("curl.sse"), "--to", "mooncake", "-o", filepath.Join(dir, "new.jsonl")},
		"another outside it": {dir, "-o", dir, "--force"},
	} {
		got := clitest.Run(t, append([]string{"convert"}, args...)...)
		if data, _ := os.ReadFile(existing); got.Status != 2 || string(data) != "precious" {
			t.Errorf("%v: %+v", args, got)
		}
		clitest.Contains(t, got.Stderr, cause)
		wantLines(t, filesBelow(t, dir), "kept.jsonl")
	}
}

func TestInterruptedConvertLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot send Ctrl-C there")
	}
	dir := t.TempDir()
	cmd := clitest.Command(t, "convert", "-", "-o", filepath.Join(dir, "new.parquet"))
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	clitest.Eventually(t, "the draft", func() bool { return len(filesBelow(t, dir)) > 0 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() == nil {
		t.Error("convert was not interrupted:", err)
	}
	wantLines(t, filesBelow(t, dir))
}

func writeSegment(t *testing.T, path, segment string, exchanges ...*tape.Exchange) {
	t.Helper()
	var data strings.Builder
	w := tape.NewParquetWriter(&data, segment)
	for _, x := range exchanges {
		if err := w.Write(x); err != nil {
			t.Fatal(err)
		}
	}
	for _, err := range []error{w.Close(), os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(data.String()), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// segmentAndIDs describes a Parquet file as it is, with its parts not joined.
func segmentAndIDs(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := tape.OpenParquet(strings.NewReader(string(data)), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	words := []string{file.Segment()}
	for x, err := range file.Exchanges() {
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, x.ID+":"+string(x.End.Outcome))
	}
	return strings.Join(words, " ")
}

func TestEraseOneCustomerFromAFolder(t *testing.T) {
	of := func(tenant, id string, part int32, outcome tape.Outcome) *tape.Exchange {
		return &tape.Exchange{
			ID: id, Request: tape.Request{Labels: map[string]string{"tenant": tenant}, Part: &part},
			Chunks: []tape.Chunk{{Data: fmt.Append(nil, tenant, part)}}, End: tape.End{Outcome: outcome},
		}
	}
	from := t.TempDir()
	writeSegment(t, filepath.Join(from, "day1", "a.parquet"), "sa", of("acme", "1", 0, tape.Complete), of("other", "2", 0, tape.Continued),
		of("acme", "3", 0, tape.Continued), &tape.Exchange{ID: "gap", Losses: []tape.Loss{{Error: "full"}}})
	writeSegment(t, filepath.Join(from, "day2", "b.parquet"), "sb", of("other", "2", 1, tape.Complete), of("acme", "3", 1, tape.Complete))
	writeSegment(t, filepath.Join(from, "day2", "c.parquet"), "sc", of("acme", "4", 0, tape.Complete))

	// The text that the second filter looks for is in one part of exchange 3 only.
	for filter, want := range map[string][]string{
		"--where labels.tenant!=acme": {"sa 2:continued gap:", "sb 2:complete", "sc"},
		"--grep acme1 --invert":       {"sa 1:complete 2:continued gap:", "sb 2:complete", "sc 4:complete"},
	} {
		to := filepath.Join(t.TempDir(), "cleaned")
		clitest.OK(t, append([]string{"convert", from, "-o", to}, strings.Fields(filter)...)...)
		wantLines(t, filesBelow(t, to), filesBelow(t, from)...)
		var got []string
		for _, name := range []string{"day1/a.parquet", "day2/b.parquet", "day2/c.parquet"} {
			got = append(got, segmentAndIDs(t, filepath.Join(to, name)))
		}
		wantLines(t, got, want...)
	}
}

func TestFolderOfOtherFilesBecomesAFolderOfTapes(t *testing.T) {
	to := t.TempDir()
	got := clitest.Run(t, "convert", imported("README.md"), imported("chrome.har"), imported("sglang.jsonl"), "-o", to)
	if got.Status != 3 {
		t.Errorf("%+v", got)
	}
	clitest.Contains(t, got.Stderr, "skipped "+imported("README.md"), "wrote 2 files with 3 exchanges")
	wantLines(t, filesBelow(t, to), "chrome.har.parquet", "sglang.jsonl")
}
