package input_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

// A reading is all that came of some input.
type reading struct {
	exchanges  []*tape.Exchange
	places     []string
	notices    string
	incomplete bool
	err        error
}

func gather(stdin string, entries func(input.Options) iter.Seq2[input.Entry, error]) (r reading) {
	options := input.Options{Stdin: strings.NewReader(stdin), Notify: func(n input.Notice) {
		r.notices, r.incomplete = r.notices+n.Text+"\n", r.incomplete || n.Incomplete
	}}
	for e, err := range entries(options) {
		r.err = err
		if err == nil {
			r.exchanges = append(r.exchanges, e.Exchange.Clone())
			r.places = append(r.places, fmt.Sprintf("%s#%d", filepath.Base(e.File), e.Index))
		}
	}
	return r
}

// readText reads text as standard input.
func readText(t *testing.T, text string) reading {
	return gather(text, func(o input.Options) iter.Seq2[input.Entry, error] { return input.Read(t.Context(), []string{"-"}, o) })
}

// readSound requires text to hold n exchanges and no damage.
func readSound(t *testing.T, text string, n int) reading {
	t.Helper()
	r := readText(t, text)
	if r.err != nil || r.incomplete || len(r.exchanges) != n {
		t.Fatalf("got %d exchanges, want %d; error %v\n%s", len(r.exchanges), n, r.err, r.notices)
	}
	return r
}

// readPaths reads with both Read and Map, which must agree.
func readPaths(t *testing.T, paths ...string) reading {
	t.Helper()
	one := gather("", func(o input.Options) iter.Seq2[input.Entry, error] { return input.Read(t.Context(), paths, o) })
	many := gather("", func(o input.Options) iter.Seq2[input.Entry, error] {
		return input.Map(t.Context(), paths, o, input.Mapper[input.Entry]{NewWorker: func() func(input.Entry) input.Entry {
			return func(e input.Entry) input.Entry {
				e.Exchange = e.Exchange.Clone()
				return e
			}
		}})
	})
	equal(t, many.exchanges, one.exchanges)
	equal(t, fmt.Sprint(many.places, many.notices, many.err), fmt.Sprint(one.places, one.notices, one.err))
	return one
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.Transformer("text", func(b []byte) string { return string(b) }), cmpopts.IgnoreUnexported(tape.Exchange{}), cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../testdata/imports", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func parquetOf(t *testing.T, segment string, exchanges ...*tape.Exchange) string {
	t.Helper()
	var out strings.Builder
	w := tape.NewParquetWriter(&out, segment)
	for _, x := range exchanges {
		if err := w.Write(x); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func exchange(id, body string) *tape.Exchange {
	return &tape.Exchange{ID: id, Request: tape.Request{Method: "POST"}, Chunks: []tape.Chunk{{Data: []byte(body)}}, End: tape.End{Outcome: tape.Complete}}
}

func TestFolderYieldsWhatItCanAndNamesTheRest(t *testing.T) {
	whole, records := parquetOf(t, "", exchange("a", "x")), sample(t, "aiperf.jsonl")
	r := readPaths(t, writeFolder(t, map[string]string{
		"a.parquet": whole, "b.parquet": whole[:len(whole)/2], "README.md": "# Results\n", ".hidden": "x", "_SUCCESS": "",
		"below/c.sse": sample(t, "curl.sse"), "d.jsonl": strings.Replace(records, `"r1"`, `"r1`, 1),
	}))
	equal(t, r.places, []string{"a.parquet#0", "c.sse#0", "d.jsonl#0", "d.jsonl#1"})
	if r.err != nil || !r.incomplete || strings.Count(r.notices, "\n") != 3 {
		t.Errorf("error %v, notices:\n%s", r.err, r.notices)
	}
	contains(t, r.notices, "README.md: not a tape", "b.parquet: the Parquet footer", "d.jsonl: record 2: bad JSON")
}

func TestNothingReadableIsAnError(t *testing.T) {
	for want, dir := range map[string]string{
		"no files in it":        t.TempDir(),
		"none of the 2 files":   writeFolder(t, map[string]string{"a.txt": "a", "b.txt": "b"}),
		"no such file":          filepath.Join(t.TempDir(), "missing"),
		"the JSON is cut short": writeFolder(t, map[string]string{"a.har": sample(t, "chrome.har")[:400]}),
	} {
		contains(t, fmt.Sprint(readPaths(t, dir).err), want)
	}
}

func TestDamageIsListedOnlyUpToALimit(t *testing.T) {
	r := readText(t, sample(t, "mooncake.jsonl")+strings.Repeat("{oops\n", 100)+sample(t, "mooncake.jsonl"))
	equal(t, []int{len(r.exchanges), strings.Count(r.notices, "\n")}, []int{4, 6})
}

func TestCopiesOfASegmentAndRepeatedPathsAreReadOnce(t *testing.T) {
	file := parquetOf(t, "segment", exchange("a", "x"))
	dir := writeFolder(t, map[string]string{"a.parquet": file, "copy.parquet": file})
	equal(t, readPaths(t, dir, filepath.Join(dir, "a.parquet")).places, []string{"a.parquet#0"})
}

func TestPartsAreJoinedAcrossFiles(t *testing.T) {
	first, second := exchange("long", "one "), exchange("long", "two")
	first.End.Outcome, second.Request.Part = tape.Continued, new(int32(1))
	r := readPaths(t, writeFolder(t, map[string]string{
		"1.parquet": parquetOf(t, "", first, exchange("short", "x")), "2.parquet": parquetOf(t, "", second),
	}))
	equal(t, r.places, []string{"1.parquet#1", "1.parquet#0"})
	equal(t, string(r.exchanges[1].Body()), "one two")
}

func TestMapKeepsOrderAcrossRowGroupsAndStopsEarly(t *testing.T) {
	var many []*tape.Exchange
	for i := range 4200 {
		many = append(many, exchange(fmt.Sprint(i), "x"))
	}
	dir := writeFolder(t, map[string]string{"a.parquet": parquetOf(t, "", many...)})
	positions := func(ctx context.Context) iter.Seq2[string, error] {
		return input.Map(ctx, []string{dir}, input.Options{}, input.Mapper[string]{NewWorker: func() func(input.Entry) string {
			return func(e input.Entry) string { return fmt.Sprint(e.Index, "=", e.Exchange.ID) }
		}})
	}
	n := 0
	for got, err := range positions(t.Context()) {
		if err != nil || got != fmt.Sprint(n, "=", n) {
			t.Fatal(n, got, err)
		}
		n++
		if n == 4150 {
			break
		}
	}
	equal(t, n, 4150)

	cancelled, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range positions(cancelled) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("a cancelled run ended with %v", last)
	}
}
