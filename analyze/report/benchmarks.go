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

	s.writeFileDifferences(out)
}

// writeFileDifferences shows where a benchmark file's own figures are not those recomputed from it.
func (s *Summary) writeFileDifferences(out *sheet) {
	t := table{align: "lrrl"}
	t.add("Figure", "here", "file", "why")
	total := 0
	reasonAbove := ""
	for _, run := range s.Benchmarks {
		for _, d := range onePerMetric(run.Differences) {
			total++
			if total > maxDifferences {
				continue
			}
			name := d.Figure
			if len(s.Benchmarks) > 1 {
				name = runName(run) + " " + name
			}
			reason := word(d.Reason)
			if d.Reason != nil && reason == reasonAbove {
				reason = "as above"
			}
			reasonAbove = word(d.Reason)
			t.add(printable.Line(name), namedFigure(d.Figure, d.Recomputed), namedFigure(d.Figure, &d.Stated), reason)
		}
	}
	if total > 0 {
		out.table(t)
	}
	if total > maxDifferences {
		out.footnotes(fmt.Sprintf("and %d more; --format json lists them all", total-maxDifferences))
	}
}

// DefinitionsCaveat says how far a tool's rules reach in a benchmark's file, or is "".
func (s *Summary) DefinitionsCaveat() string {
	switch {
	case len(s.choice.Tools) == 0 || len(s.Benchmarks) == 0:
		return ""
	case HasOnlySummaries(&s.Summary):
		return "--definitions changes nothing in a summary, which has no requests to measure."
	default:
		return "Where a file has no bytes, --definitions works from the times that it saved; which requests are ok, and their tokens, stay as the file has them."
	}
}

// sourceLines has each thing that is true of any of the runs, once.
func sourceLines(runs []analyze.BenchmarkRun) (lines []string) {
	add := func(format string, args ...any) {
		if line := printable.Line(fmt.Sprintf(format, args...)); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for _, run := range runs {
		if run.Lacks != nil && !run.SummaryOnly {
			add("From %s: %s.", run.Tool, *run.Lacks)
		}
		if run.More != nil {
			add("For more from %s: %s.", run.Tool, *run.More)
		}
		switch {
		case run.Warning != nil:
			add("Warning: %s.", *run.Warning)
		case run.Tokenizer != nil && run.Model == nil:
			add("Warning: %s counted with %s, and does not name the model; counts and TPOT are off unless that is its tokenizer.", run.Tool, *run.Tokenizer)
		case run.Tokenizer != nil:
			add("Tokenizer: %s.", *run.Tokenizer)
		}
		if run.StatedRequests != nil && run.Requests < *run.StatedRequests && !run.SummaryOnly {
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
