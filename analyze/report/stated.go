package report

import (
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/printable"
)

// summaryOnlyRuns returns the runs of benchmark files that have no requests.
func summaryOnlyRuns(s *analyze.Summary) []analyze.BenchmarkRun {
	return slices.DeleteFunc(slices.Clone(s.Benchmarks), func(run analyze.BenchmarkRun) bool { return !run.SummaryOnly })
}

// HasOnlySummaries reports whether all that was read is summaries that benchmarks state.
func HasOnlySummaries(s *analyze.Summary) bool {
	return s.Requests.Total == 0 && len(summaryOnlyRuns(s)) > 0
}

func statedFigure(run *analyze.BenchmarkRun, name string) *float64 {
	if value, ok := run.Stated[name]; ok {
		return &value
	}
	return nil
}

func statedCount(run *analyze.BenchmarkRun, name string) string {
	if value, ok := run.Stated[name]; ok {
		return printable.Number(int64(value))
	}
	return unknown
}

// statedResults never lets failures that a tool does not count pass for none.
func statedResults(run *analyze.BenchmarkRun) string {
	ok := statedCount(run, "ok") + " ok"
	switch failed := statedFigure(run, "failed"); {
	case failed == nil:
		return ok + "; " + printable.Line(run.Tool) + " does not state how many failed"
	case *failed > 0:
		ok += ", " + statedCount(run, "failed") + " failed"
	}
	if run.StatedRequests == nil {
		return ok
	}
	return count(run.StatedRequests) + ": " + ok
}

// statedSide describes the summaries on one side of a comparison.
func statedSide(runs []analyze.BenchmarkRun) string {
	var results []string
	for _, run := range runs {
		results = append(results, statedResults(&run))
	}
	return "as " + printable.Line(runs[0].Tool) + " states (" + strings.Join(results, "; ") + ")"
}

// writeStated shows the runs that have only a summary: one in full, and several as a row each.
func (s *Summary) writeStated(out *sheet) {
	runs := summaryOnlyRuns(&s.Summary)
	switch {
	case len(runs) == 0:
		return
	case len(runs) == 1 && s.Requests.Total == 0:
		writeStatedRun(out, &runs[0])
	default:
		writeStatedRuns(out, runs)
	}
	if s.Requests.Total > 0 {
		out.footnotes("These files have only a summary, and are in none of the figures above.")
	}
}

func writeStatedRun(out *sheet, run *analyze.BenchmarkRun) {
	facts := table{align: "ll"}
	facts.add("Stated by", printable.Line(run.Tool)+", by its own definitions; the file has a summary and no requests")
	facts.add("Requests", statedResults(run))
	throughput := figure(statedFigure(run, "request_throughput")) + " requests/s, " + figure(statedFigure(run, "output_throughput")) + " output tokens/s"
	if seconds := statedFigure(run, "duration_s"); seconds != nil {
		throughput += ", over " + figure(seconds) + " s"
	}
	facts.add("Throughput", throughput)
	if statedFigure(run, "output_tokens") != nil {
		facts.add("Tokens", statedCount(run, "input_tokens")+" in, "+statedCount(run, "output_tokens")+" out")
	}
	out.facts(facts)

	latencies := table{align: "l" + strings.Repeat("r", len(measured.Statistics))}
	latencies.add(append([]string{"ms"}, measured.Statistics...)...)
	for _, metric := range []string{"TTFT", "TPOT", "ITL", "E2E"} {
		cells := []string{metric}
		for _, statistic := range measured.Statistics {
			cells = append(cells, figure(statedFigure(run, strings.ToLower(metric)+"_ms."+statistic)))
		}
		if slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != unknown }) {
			latencies.add(cells...)
		}
	}
	if len(latencies.rows) > 1 {
		out.table(latencies)
	}
}

func writeStatedRuns(out *sheet, runs []analyze.BenchmarkRun) {
	columns := []struct{ title, name string }{
		{"seconds", "duration_s"},
		{"TTFT p50", "ttft_ms.p50"}, {"TTFT p99", "ttft_ms.p99"}, {"TPOT p50", "tpot_ms.p50"}, {"E2E p50", "e2e_ms.p50"},
		{"req/s", "request_throughput"}, {"tok/s", "output_throughput"},
	}
	t := table{align: "lllrr" + strings.Repeat("r", len(columns))}
	header := []string{"As stated in", "by", "load", "ok", "failed"}
	for _, column := range columns {
		header = append(header, column.title)
	}
	t.add(header...)
	for _, run := range runs {
		cells := []string{printable.Line(printable.Tail(run.File, 40)), printable.Line(run.Tool), word(run.Load), statedCount(&run, "ok"), statedCount(&run, "failed")}
		for _, column := range columns {
			cells = append(cells, figure(statedFigure(&run, column.name)))
		}
		t.add(cells...)
	}
	out.table(t)
	out.footnotes("Latencies are in ms, by each tool's own definitions.")
}
