package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
)

// WriteText writes the summary for a terminal.
func (s *Summary) WriteText(w io.Writer, style Style) {
	out := &sheet{w: w, style: style}
	s.writeFigures(out)
	s.writeFindings(w, style)
	s.writeNextStep(out)
}

// WriteMarkdown writes the summary for a pull request.
func (s *Summary) WriteMarkdown(w io.Writer) {
	out := &sheet{w: w, markdown: true}
	s.writeFigures(out)
	s.writeMarkdownFindings(out)
	s.writeNextStep(out)
}

func (s *Summary) writeFigures(out *sheet) {
	if HasOnlySummaries(&s.Summary) {
		s.writeStated(out)
		s.writeSources(out)
		return
	}
	out.facts(s.overview())
	if s.ByDefinitions != nil {
		s.writeDefinitions(out)
	} else {
		s.writeDistributions(out)
		s.writeDifferences(out)
	}
	if s.Groups != nil {
		s.writeGroups(out)
		s.writeGroupTotals(out)
	}
	s.writeCacheBreaks(out)
	s.writeStated(out)
	s.writeSources(out)
}

func (s *Summary) overview() table {
	overview := table{align: "ll"}
	add := func(label string, lines ...string) {
		for _, line := range lines {
			overview.add(label, line)
			label = ""
		}
	}
	if tools := s.choice.Tools; len(tools) == 1 && !s.choice.SideBySide {
		add("Definitions", tools[0].Name+" "+tools[0].Version+": "+tools[0].Rules)
	}
	add("Requests", s.requestsLine())
	if len(s.Failures) > 0 {
		add("Failures", failuresLine(s.Failures))
	}
	add("Throughput", s.throughputLines()...)
	add("Goodput", s.goodputLines()...)
	add("Tokens", s.tokenLines()...)
	if s.Cost != nil {
		add("Cost", costLine(s.Cost))
	}
	add("Conversations", s.conversationLines()...)
	if line := cacheLine(&s.Figures.Figures); line != "" {
		add("Cache", line)
	}
	add("Server", s.serverLines()...)
	if s.SampleRate != nil {
		add("Sampled", fmt.Sprintf("as little as %.3g%% of the traffic was recorded; totals and throughput cover only that", 100**s.SampleRate))
	}
	if s.Losses > 0 {
		add("Lost", s.lostLines()...)
	}
	return overview
}

func (s *Summary) lostLines() []string {
	lines := []string{"the tape notes " + printable.Count(s.Losses, "gap") + " in recording"}
	if s.Lost > 0 {
		lines[0] += "; the figures lack at least " + printable.Count(s.Lost, "whole exchange")
	}
	if cause := s.firstGap.words(); cause != "" {
		lines = append(lines, "the first: "+cause)
	}
	return lines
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
	if c := s.Concurrency; c.Mean != nil && s.Requests.Total > 1 {
		line += "; " + figure(c.Mean) + " at once on average"
		if c.Peak != nil {
			line += ", " + count(c.Peak) + " at the peak"
		}
	}
	return line
}

func (s *Summary) throughputLines() []string {
	if s.Duration == nil {
		return nil
	}
	line := figure(s.RequestThroughput) + " requests/s"
	if s.OutputThroughput != nil {
		line += ", " + figure(s.OutputThroughput) + " output tokens/s"
	}
	return []string{line + ", over " + figure(s.Duration) + " s"}
}

func (s *Summary) goodputLines() []string {
	g := s.Goodput
	if g == nil {
		return nil
	}
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(g.Limits)) {
		limits = append(limits, fmt.Sprintf("%s %g ms", strings.ToUpper(name), g.Limits[name]))
	}
	lines := []string{fmt.Sprintf("%s of %s (%s) within %s", printable.Number(g.Requests), printable.Count(s.Requests.Total, "request"),
		percent(g.Share), strings.Join(limits, ", "))}
	if g.Throughput != nil {
		lines[0] = figure(g.Throughput) + " requests/s: " + lines[0]
	}
	if g.Unjudged > 0 {
		lines = append(lines, "not counted, for lack of one of those figures: "+printable.Count(g.Unjudged, "ok request"))
	}
	return lines
}

func percent(share *float64) string {
	if share == nil {
		return unknown
	}
	return fmt.Sprintf("%.1f%%", 100**share)
}

// counted lists the entries of a map, as in "usage for 3, stream for 1".
func counted(counts map[string]int64) (list string, total int64) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, printable.Line(name)+" for "+printable.Number(counts[name]))
		total += counts[name]
	}
	return strings.Join(parts, ", "), total
}

func (s *Summary) tokenLines() (lines []string) {
	sources, covered := counted(s.TokenSources)
	if covered > 0 {
		input := count(s.InputTokens) + " in"
		if n := s.InputLength.N; n > 0 && n != covered {
			input += " (for " + printable.Number(n) + ")"
		}
		if s.CacheHitRate != nil && s.Conversations == nil && (*s.CacheHitRate > 0 || s.Server != nil) {
			input += " (" + percent(s.CacheHitRate) + " cached"
			if *s.CacheCoverage < 1 {
				input += " in the " + percent(s.CacheCoverage) + " of requests that tell"
			}
			input += ")"
		}
		lines = append(lines, fmt.Sprintf("%s, %s out, from %s of %s", strings.Replace(input, ") (", ", ", 1), count(s.OutputTokens),
			sources, printable.Count(s.Requests.OK, "ok request")))
	}
	if missing := s.Requests.OK - covered; missing > 0 {
		lines = append(lines, fmt.Sprintf("no count or TPOT for %s: request usage, or pass --tokenizer or --tokens events",
			printable.Count(missing, "request")))
	}
	return lines
}

func (s *Summary) serverLines() []string {
	if s.Server == nil {
		return nil
	}
	var claims []string
	if rate := s.Server.PrefillRate; rate != nil {
		claims = append(claims, "prefill at "+figure(rate)+" tokens/s")
	}
	if rate := s.Server.DecodeRate; rate != nil {
		claims = append(claims, "decoding at "+figure(rate)+" tokens/s")
	}
	if share := s.Server.DraftAcceptance; share != nil {
		claims = append(claims, percent(share)+" of drafts accepted")
	}
	sources, _ := counted(s.Server.Sources)
	if claims == nil {
		return []string{"claims from " + sources}
	}
	return []string{"claims " + strings.Join(claims, ", ") + " (" + sources + ")"}
}
