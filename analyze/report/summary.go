package report

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// A Summary is a run's figures, with an example of each finding. All formats render this one value.
type Summary struct {
	analyze.Summary
	examples map[string]*analyze.Request
}

// Summarize reads a whole source.
func Summarize(ctx context.Context, source run.Source) (*Summary, error) {
	var summarizer analyze.Summarizer
	examples := map[string]*analyze.Request{}
	err := source.Each(ctx, func(r *analyze.Request) error {
		summarizer.Add(r)
		for _, id := range r.Findings {
			if examples[id] == nil {
				examples[id] = r
			}
		}
		return nil
	}, summarizer.AddLoss)
	return &Summary{summarizer.Summary(), examples}, err
}

// WriteText writes the summary to fit one screen.
func (s *Summary) WriteText(w io.Writer, style Style) {
	s.writeOverview(w)
	s.writeLatencies(w, style)
	s.writeSources(w, style)
	s.writeFindings(w, style)
}

func (s *Summary) writeOverview(w io.Writer) {
	overview := table{align: "ll"}
	overview.add("Requests", s.requestsLine())
	if s.Duration != nil {
		line := fmt.Sprintf("%s requests/s", figure(s.RequestThroughput))
		if s.OutputThroughput != nil {
			line += fmt.Sprintf(", %s output tokens/s", figure(s.OutputThroughput))
		}
		overview.add("Throughput", fmt.Sprintf("%s, over %s s", line, figure(s.Duration)))
	}
	if s.Requests.OK > 0 {
		for i, line := range s.tokenLines() {
			overview.add([]string{"Tokens", ""}[min(i, 1)], line)
		}
	}
	if s.SampleRate != nil {
		overview.add("Sampled", fmt.Sprintf("as little as %.3g%% of the traffic was recorded; totals and throughput cover only that", 100**s.SampleRate))
	}
	if s.Losses > 0 {
		overview.add("Lost", fmt.Sprintf("the tape notes %s: at least %s went unrecorded, and is in no figure here",
			printable.Count(s.Losses, "gap"), printable.Count(s.Lost, "whole exchange")))
	}
	overview.write(w)
}

func results(c analyze.Counts) string {
	parts := []string{printable.Number(c.OK) + " ok"}
	for _, other := range []struct {
		n      int64
		result analyze.Result
	}{{c.Failed, analyze.Failed}, {c.Cancelled, analyze.Cancelled}, {c.Interrupted, analyze.Interrupted}, {c.Open, analyze.Open}} {
		if other.n > 0 {
			parts = append(parts, printable.Number(other.n)+" "+string(other.result))
		}
	}
	return strings.Join(parts, ", ")
}

func (s *Summary) requestsLine() string {
	line := printable.Number(s.Requests.Total) + ": " + results(s.Requests)
	if s.Unknown > 0 {
		line += "; and " + printable.Count(s.Unknown, "exchange") + " in no known dialect"
	}
	return line
}

func (s *Summary) tokenLines() []string {
	var sources []string
	missing := s.Requests.OK
	for _, source := range slices.Sorted(maps.Keys(s.TokenSources)) {
		sources = append(sources, fmt.Sprintf("%s for %s", source, printable.Number(s.TokenSources[source])))
		missing -= s.TokenSources[source]
	}
	var lines []string
	if len(sources) > 0 {
		lines = append(lines, fmt.Sprintf("%s in, %s out, from %s of %s", count(s.InputTokens), count(s.OutputTokens),
			strings.Join(sources, ", "), printable.Count(s.Requests.OK, "ok request")))
	}
	if missing > 0 {
		lines = append(lines, fmt.Sprintf("no count, and so no TPOT, for %s: request usage, or pass --tokenizer or --tokens events",
			printable.Count(missing, "request")))
	}
	return lines
}

func (s *Summary) writeLatencies(w io.Writer, style Style) {
	latencies := table{align: "lrrrrrrr"}
	latencies.add("ms", "n", "mean", "p50", "p90", "p95", "p99", "max")
	for _, row := range []struct {
		name string
		analyze.Distribution
	}{{"TTFB", s.TTFB}, {"TTFT", s.TTFT}, {"TTFO", s.TTFO}, {"TPOT", s.TPOT}, {"ITL", s.ITL}, {"E2E", s.E2E}} {
		sameAsTTFT := row.name == "TTFO" && row.N > 0 && row.N == s.TTFT.N && *row.Mean == *s.TTFT.Mean
		if row.N > 0 && !sameAsTTFT {
			latencies.add(row.name, printable.Number(row.N), figure(row.Mean), figure(row.P50), figure(row.P90), figure(row.P95), figure(row.P99), figure(row.Max))
		}
	}
	fmt.Fprintln(w)
	switch {
	case len(latencies.rows) > 1:
		lines := latencies.lines()
		fmt.Fprintf(w, "%s\n%s\n", style.bold(lines[0]), strings.Join(lines[1:], "\n"))
	case s.Requests.OK > 0:
		fmt.Fprintln(w, "No latencies: the input has no times. Tapes from tokentape record do.")
	default:
		fmt.Fprintln(w, "No latencies: they come from ok requests, and there are none.")
	}
}

// maxSummaryFindings keeps the summary on one screen.
const maxSummaryFindings = 6

func (s *Summary) writeFindings(w io.Writer, style Style) {
	fmt.Fprintln(w)
	if len(s.Findings) == 0 {
		fmt.Fprintln(w, "No findings.")
		return
	}
	findings := table{align: "llrl"}
	var levels []string
	for _, c := range analyze.Checks() {
		if n := s.Findings[c.ID]; n > 0 && len(levels) < maxSummaryFindings {
			findings.add(c.Level, c.ID, printable.Count(n, "request"), showCommand(s.examples[c.ID]))
			levels = append(levels, c.Level)
		}
	}
	fmt.Fprintln(w, style.bold("Findings"))
	for i, line := range findings.lines() {
		fmt.Fprintln(w, style.level(levels[i], levels[i])+line[len(levels[i]):])
	}
	if more := len(s.Findings) - len(levels); more > 0 {
		fmt.Fprintf(w, "and %s; tokentape check lists them all\n", printable.Count(more, "more kind"))
	}
}
