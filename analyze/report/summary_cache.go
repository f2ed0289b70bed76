package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/formats/printable"
)

// cacheLine is for a run that has conversations. In any other, the line on tokens has the share that was cached.
func cacheLine(f *analyze.Figures) string {
	if f.Conversations == nil {
		return ""
	}
	if f.CacheHitRate == nil {
		return "unknown: no reply counts its cached tokens"
	}
	var breaks, lost int64
	for _, b := range f.CacheBreaks {
		breaks += b.Requests
		lost += b.Tokens
	}
	line := percent(f.CacheHitRate) + " of prompt tokens hit"
	if *f.CacheCoverage < 1 {
		line += " in the " + percent(f.CacheCoverage) + " of ok requests that tell, and the rest is unknown"
	}
	if breaks == 0 {
		return line + "; no break was found"
	}
	return fmt.Sprintf("%s; %s lost %s", line, printable.Count(breaks, "break"), printable.Count(lost, "token"))
}

// hitRateCell marks a rate that leaves some requests out.
func hitRateCell(f *analyze.Figures) string {
	if f.CacheHitRate == nil || *f.CacheCoverage == 1 {
		return percent(f.CacheHitRate)
	}
	return percent(f.CacheHitRate) + " for " + percent(f.CacheCoverage)
}

func costLine(c *analyze.Cost) string {
	if c.Coverage == 1 {
		return dollars(c.USD)
	}
	return fmt.Sprintf("%s for %s (%s); the rest is unknown", dollars(c.USD), printable.Count(c.Requests, "request"), percent(&c.Coverage))
}

// costCell marks a sum that leaves some requests out.
func costCell(c *analyze.Cost) string {
	switch {
	case c == nil:
		return unknown
	case c.Coverage < 1:
		return fmt.Sprintf("%s for %s", dollars(c.USD), percent(&c.Coverage))
	default:
		return dollars(c.USD)
	}
}

func (s *Summary) conversationLines() []string {
	c := s.Conversations
	if c == nil {
		return nil
	}
	top := c.Top[0]
	superlative, measure := "longest", ""
	switch {
	case top.Cost != nil:
		superlative, measure = "costliest", costCell(top.Cost)
	case top.LostTokens > 0:
		superlative, measure = "worst cached", printable.Count(top.LostTokens, "token")+" lost"
	}
	return []string{
		printable.Number(c.Count) + " of several turns, with " + printable.Count(c.LaterTurns, "request") + " after the first",
		fmt.Sprintf("the %s is %s (%s)", superlative, printable.Line(top.Name), joinParts(printable.Count(top.Turns, "turn"), measure)),
	}
}

func (s *Summary) writeCacheBreaks(out *sheet) {
	if len(s.CacheBreaks) == 0 {
		return
	}
	withCost := slices.ContainsFunc(s.CacheBreaks, func(b analyze.CacheBreaks) bool { return b.Cost != nil })
	t := table{align: "lrrl"}
	add := func(cost string, cells ...string) {
		if withCost {
			cells = slices.Insert(cells, len(cells)-1, cost)
		}
		t.add(cells...)
	}
	if withCost {
		t.align = "lrrrl"
	}
	add("cost", "Cache breaks", "n", "tokens", "the worst")
	for _, b := range s.CacheBreaks {
		worst := printable.Line(requestOf(b.Worst).Name() + optional(", at ", b.Worst.At))
		add(costCell(b.Cost), printable.Line(b.Cause), printable.Number(b.Requests), printable.Number(b.Tokens), worst)
	}
	out.table(t)
	out.footnotes("See why: " + s.suggester.ShowAsTurn(requestOf(s.CacheBreaks[0].Worst)))
}

// requestOf returns just enough of a request to name it.
func requestOf(example analyze.BreakExample) *analyze.Request {
	return &analyze.Request{File: example.File, Exchange: example.Exchange, Inference: example.Inference}
}

// writeGroupTotals writes each group's tokens and cost.
func (s *Summary) writeGroupTotals(out *sheet) {
	if s.InputTokens == nil && s.OutputTokens == nil {
		return
	}
	measures := []measure{
		{"tokens in", func(f *definitions.Figures) string { return count(f.InputTokens) }},
		{"tokens out", func(f *definitions.Figures) string { return count(f.OutputTokens) }},
	}
	if s.TokenCoverage != nil && *s.TokenCoverage < 1 {
		measures = append(measures, measure{"counted", func(f *definitions.Figures) string { return percent(f.TokenCoverage) }})
	}
	if s.CacheHitRate != nil && (*s.CacheHitRate > 0 || len(s.CacheBreaks) > 0) {
		measures = append(measures, measure{"cached", func(f *definitions.Figures) string { return hitRateCell(&f.Figures) }})
	}
	if len(s.CacheBreaks) > 0 {
		measures = append(measures, measure{"breaks", countBreaks})
	}
	if s.Cost != nil {
		measures = append(measures, measure{"cost", func(f *definitions.Figures) string { return costCell(f.Cost) }})
	}
	header := []string{printable.Line(strings.Join(s.GroupBy, ", "))}
	for _, m := range measures {
		header = append(header, m.name)
	}
	t := table{align: "l" + strings.Repeat("r", len(measures))}
	t.add(header...)
	for _, g := range s.Groups {
		cells := []string{groupName(g.Name)}
		for _, m := range measures {
			cells = append(cells, m.of(&g.Figures))
		}
		t.add(cells...)
	}
	out.table(t)
}

func countBreaks(f *definitions.Figures) string {
	var breaks int64
	for _, b := range f.CacheBreaks {
		breaks += b.Requests
	}
	return printable.Number(breaks)
}
