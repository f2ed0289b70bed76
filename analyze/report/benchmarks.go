package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
)

// maxDifferences keeps a sweep's summary on one screen.
const maxDifferences = 5

// writeSources says what the input cannot support, and where a benchmark file's own figures differ.
func (s *Summary) writeSources(out *sheet) {
	if len(s.Benchmarks) == 0 {
		if s.TTFT.N == 0 && s.TTFB.N+s.E2E.N > 0 {
			out.footnotes("No TTFT, TPOT or ITL: the input has no times for chunks, or no output was streamed.")
		}
		return
	}
	out.notes(sourceLines(s.Benchmarks)...)
	if caveat := s.DefinitionsCaveat(); caveat != "" {
		out.footnotes(caveat)
	}

	differences := table{align: "lrrl"}
	differences.add("Figure", "here", "file", "why")
	var reasons []string
	for _, run := range s.Benchmarks {
		for _, d := range onePerMetric(run.Differences) {
			name, reason := d.Figure, word(d.Reason)
			if len(s.Benchmarks) > 1 {
				name = runName(run) + " " + name
			}
			if d.Reason != nil && slices.Contains(reasons, reason) {
				reason = "as above"
			}
			reasons = append(reasons, reason)
			if len(reasons) <= maxDifferences {
				differences.add(printable.Line(name), figure(d.Recomputed), figure(&d.Stated), reason)
			}
		}
	}
	if len(reasons) > 0 {
		out.table(differences)
	}
	if len(reasons) > maxDifferences {
		out.footnotes(fmt.Sprintf("and %d more; --format json lists them all", len(reasons)-maxDifferences))
	}
}

// DefinitionsCaveat says where a tool's rules were asked for and could not be applied, or is "".
func (s *Summary) DefinitionsCaveat() string {
	if len(s.choice.Tools) == 0 || len(s.Benchmarks) == 0 {
		return ""
	}
	return "Other tools' definitions need bytes, so requests from a benchmark file that has none keep tokentape's."
}

// sourceLines has each thing that is true of any of the runs, once.
func sourceLines(runs []analyze.BenchmarkRun) (lines []string) {
	add := func(format string, args ...any) {
		if line := printable.Line(fmt.Sprintf(format, args...)); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, run := range runs {
		if run.Lacks != nil {
			add("From %s: %s.", run.Tool, *run.Lacks)
		}
		switch {
		case run.Warning != nil:
			add("Warning: %s.", *run.Warning)
		case run.Tokenizer != nil && run.Model == nil:
			add("Warning: %s counted with %s, and does not name the model; counts and TPOT are off unless that is its tokenizer.", run.Tool, *run.Tokenizer)
		case run.Tokenizer != nil:
			add("Tokenizer: %s.", *run.Tokenizer)
		}
		if run.StatedRequests != nil && run.Requests < *run.StatedRequests {
			add("Only some of a run's requests are here: totals and throughput cover only those, and the file's own summary is not compared.")
		}
	}
	return lines
}

func runName(run analyze.BenchmarkRun) string {
	if run.Stage != nil {
		return *run.Stage
	}
	return printable.Tail(run.File, 30)
}

// onePerMetric keeps the first statistic of each metric.
func onePerMetric(differences []analyze.Difference) []analyze.Difference {
	metric := func(d analyze.Difference) string { return strings.Split(d.Figure, ".")[0] }
	return slices.CompactFunc(slices.Clone(differences), func(a, b analyze.Difference) bool { return metric(a) == metric(b) })
}
