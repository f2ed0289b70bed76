package tape_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/formats/tape"
)

// frozen holds one recording, made by killing a recorder, as version 1 of each
// format. These files never change: every later release must read them alike.
const frozen = "../../testdata/frozen"

func frozenFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(frozen, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func folderOf(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func checkIsFrozen(t *testing.T, exchanges []*tape.Exchange) {
	t.Helper()
	if diff := cmp.Diff(string(frozenFile(t, "v1.jsonl")), string(encode(t, tape.NewTextWriter, exchanges))); diff != "" {
		t.Error(diff)
	}
}

func TestVersion1FilesStillRead(t *testing.T) {
	for _, name := range []string{"v1.journal", "v1.parquet", "v1.jsonl"} {
		t.Run(name, func(t *testing.T) { checkIsFrozen(t, collect(t, tape.Read(filepath.Join(frozen, name)))) })
	}
}

func TestReadDropsCopiesOfASegmentWhateverTheirNames(t *testing.T) {
	journal, sealed := frozenFile(t, "v1.journal"), frozenFile(t, "v1.parquet")
	for name, files := range map[string]map[string][]byte{
		"sealed twice":       {"a": sealed, "backup/b": sealed, "_SUCCESS": nil, ".draft": sealed[:9], "_aside/c": nil},
		"sealed and journal": {"a": journal[:len(journal)/2], "b": sealed},
		"a stale journal":    {"a": journal[:len(journal)/2], "b": journal},
	} {
		t.Run(name, func(t *testing.T) { checkIsFrozen(t, collect(t, tape.Read(folderOf(t, files)))) })
	}
}

func TestReadNamesAForeignFileAndGoesOn(t *testing.T) {
	var exchanges []*tape.Exchange
	var errs []error
	for x, err := range tape.Read(folderOf(t, map[string][]byte{"a.txt": []byte("notes"), "b": frozenFile(t, "v1.parquet")})) {
		if err != nil {
			errs = append(errs, err)
		} else {
			exchanges = append(exchanges, x.Clone())
		}
	}
	if len(errs) != 1 || !errors.Is(errs[0], tape.ErrNotTape) || !strings.Contains(errs[0].Error(), "a.txt") {
		t.Errorf("%v", errs)
	}
	checkIsFrozen(t, exchanges)
	if _, err := drain(tape.Read(filepath.Join(t.TempDir(), "missing"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing path gave %v", err)
	}
}

func TestReadTakesAGzippedTapeAndPassesOverAReport(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(frozenFile(t, "v1.jsonl"))
	_ = w.Close()
	report := []byte("<!doctype html>\n<title>run · tokentape</title>")
	checkIsFrozen(t, collect(t, tape.Read(folderOf(t, map[string][]byte{"run.jsonl.gz": compressed.Bytes(), "report.html": report}))))

	if _, err := drain(tape.Read(folderOf(t, map[string][]byte{"report.html": report}))); !errors.Is(err, tape.ErrNotTape) {
		t.Errorf("a report alone gave %v", err)
	}
}

func TestGzippedParquetIsRefusedWithItsRemedy(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(frozenFile(t, "v1.parquet"))
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	folder := folderOf(t, map[string][]byte{"run.parquet.gz": compressed.Bytes()})
	if _, err := drain(tape.Read(filepath.Join(folder, "run.parquet.gz"))); err == nil || !strings.Contains(err.Error(), "decompress it first") {
		t.Errorf("error = %v", err)
	}
}
