package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

var update = flag.Bool("update", false, "write the golden files anew")

// A golden file is a transcript. Each line that starts with this prompt is a
// command, and what follows is its output. To add a case, add its line and run
//
//	go test ./cmd/tokentape -run Golden -update
//
// Commands run in the top testdata folder. Arguments are split at spaces, with
// no quoting, and $TMP is a folder that the commands of one file share.
const prompt = "$ tokentape "

func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/golden/*.golden")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no golden files: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".golden"), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := transcribe(t, string(want))
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("%s differs (-want +got); if that is meant, run the test with -update:\n%s", path, diff)
			}
		})
	}
}

// transcribe runs the commands of a transcript again.
func transcribe(t *testing.T, transcript string) string {
	scratch := t.TempDir()
	var out strings.Builder
	for line := range strings.Lines(transcript) {
		arguments, isCommand := strings.CutPrefix(line, prompt)
		if !isCommand {
			continue
		}
		cmd := clitest.Command(t, strings.Fields(strings.ReplaceAll(arguments, "$TMP", scratch))...)
		cmd.Dir = clitest.Fixture("")
		cmd.Env = append(cmd.Env, "TZ=UTC")
		result := clitest.Finish(t, cmd)

		out.WriteString(line)
		out.WriteString(reviewable(t, result.Stdout))
		for warning := range strings.Lines(result.Stderr) {
			out.WriteString("stderr: " + warning)
		}
		fmt.Fprintf(&out, "exit status %d\n\n", result.Status)
	}
	return portable(strings.ReplaceAll(out.String(), scratch, "$TMP"))
}

var (
	longFraction = regexp.MustCompile(`\d+\.\d{9,}`)
	harCreator   = regexp.MustCompile(`("name": ?"tokentape",\s*"version": ?")[^"]*`)
)

// portable removes what depends on the build: the version, and the last digits of
// floats, which differ on processors that fuse a multiplication and an addition.
func portable(transcript string) string {
	transcript = harCreator.ReplaceAllString(transcript, "${1}VERSION")
	return longFraction.ReplaceAllStringFunc(transcript, func(text string) string {
		number, _ := strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(number, 'f', 6, 64)
	})
}

// reviewable turns output that no one could read in a diff into lines of text.
func reviewable(t *testing.T, output string) string {
	const arrowContinuation = "\xff\xff\xff\xff"
	switch {
	case strings.HasPrefix(output, "<!doctype html>"):
		return pageData(t, output)
	case strings.HasPrefix(output, arrowContinuation):
		return arrowColumns(t, output)
	case output != "" && !strings.HasSuffix(output, "\n"):
		return output + "\n"
	}
	return output
}

// pageData returns what an HTML report's scripts draw. The descriptions of the checks are left to docs/checks.md.
func pageData(t *testing.T, page string) string {
	var data map[string]any
	if err := json.Unmarshal([]byte(reportData(t, page)), &data); err != nil {
		t.Fatal(err)
	}
	delete(data, "checks")
	delete(data, "version")
	indented, err := json.MarshalIndent(data, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	// Only the outer levels get lines of their own.
	const shownDepth = 4
	deeper := regexp.MustCompile(fmt.Sprintf(`\n {%d,}|\n {%d}([\]}])`, shownDepth+1, shownDepth))
	return deeper.ReplaceAllString(string(indented), "$1") + "\n"
}

func arrowColumns(t *testing.T, stream string) string {
	reader, err := ipc.NewReader(strings.NewReader(stream))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Release()
	var out strings.Builder
	for reader.Next() {
		batch := reader.Record()
		for i, column := range batch.Columns() {
			fmt.Fprintf(&out, "%s %s: %v\n", batch.ColumnName(i), column.DataType(), column)
		}
	}
	return out.String()
}
