package main

import (
	"strings"
	"testing"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
)

func TestWorkloadsAreHealthyStreams(t *testing.T) {
	a := newAuthor([]string{" one", " two", " three", " four", " five"})
	analyzer, _ := analyze.New(analyze.Options{Text: true})
	for _, w := range workloads {
		tokens := a.write(replyTokens)
		r := analyzer.Requests(a.exchange(0, w.path, message("user", a.write(9)), w.events(a, tokens)))[0]
		if r.Result != analyze.OK || r.Text != strings.Join(tokens, "") || *r.OutputTokens != replyTokens || len(r.Findings) > 0 && r.Findings[0] != "cumulative-field" {
			t.Errorf("%s: %+v", w.name, r)
		}
	}
}

// BenchmarkAnalyze is the analyze suite in one process, for profiling.
func BenchmarkAnalyze(b *testing.B) {
	words, err := readWords("")
	if err != nil {
		b.Skip(err)
	}
	setting := bench{dir: b.TempDir(), words: words, shrink: 1}
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			g, err := setting.chatTape(w, 2e6)
			for err == nil && b.Loop() {
				_, err = report.Summarize(b.Context(), run.Source{Paths: []string{g.path}}, report.Options{})
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*g.chunks), "ns/chunk")
		})
	}
}
