package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// HopsText writes what a gateway did, for a terminal.
func HopsText(w io.Writer, style Style, g *compare.Gateway) { writeHops(&sheet{w: w, style: style}, g) }

// HopsMarkdown writes what a gateway did, for an issue.
func HopsMarkdown(w io.Writer, g *compare.Gateway) { writeHops(&sheet{w: w, markdown: true}, g) }

func writeHops(out *sheet, g *compare.Gateway) {
	facts := table{align: "ll"}
	facts.add("Outer", hopSideLine(&g.Outer))
	facts.add("Inner", hopSideLine(&g.Inner))
	facts.add("Paired", fmt.Sprintf("%s: %s by an id, %s by content and time",
		printable.Number(g.Paired), printable.Number(g.PairedByID), printable.Number(g.Paired-g.PairedByID)))
	if g.Retried > 0 {
		facts.add("Retried", fmt.Sprintf("%s, such as one with %s", printable.Number(g.Retried), g.Examples[compare.Retried][0].Difference))
	}
	if g.OnlyOuter > 0 {
		facts.add("Only outer", printable.Number(g.OnlyOuter)+" never reached the upstream: "+endings(g.Outer.Unpaired))
	}
	if g.OnlyInner > 0 {
		facts.add("Only inner", printable.Number(g.OnlyInner)+" came from no client on the outer tape: "+endings(g.Inner.Unpaired))
	}
	out.facts(facts)
	writeHopTimes(out, g)
	writeHopChanges(out, g)
	writeHopFindings(out, g)
	out.notes(g.Warnings...)
}

func hopSideLine(side *compare.HopSide) string {
	name := printable.Line(printable.Tail(strings.Join(side.Paths, ", "), 50))
	return fmt.Sprintf("%s: %s (%s)", name, printable.Count(side.Requests.Total, "request"), results(side.Requests))
}

func endings(counts map[string]int64) string {
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	var parts []string
	for _, ending := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		parts = append(parts, printable.Number(counts[ending])+" "+ending)
	}
	return strings.Join(parts, ", ")
}

func writeHopTimes(out *sheet, g *compare.Gateway) {
	times := table{align: "lrrrrrr"}
	times.add("ms", "n", "mean", "p50", "p90", "p99", "max")
	add := func(name string, d analyze.Distribution) {
		times.add(name, printable.Number(d.N), figure(d.Mean), figure(d.P50), figure(d.P90), figure(d.P99), figure(d.Max))
	}
	add("TTFT, outer", g.Outer.TTFT)
	add(out.indent("the upstream's"), g.Inner.TTFT)
	add(out.indent("the gateway's"), g.AddedTTFT)
	add("E2E, the gateway's", g.AddedE2E)
	out.table(times)
	if g.Retried > 0 {
		out.footnotes("The gateway's time includes the attempts before the last.")
	}
}

func writeHopChanges(out *sheet, g *compare.Gateway) {
	var lines []string
	changed := []string{compare.Ending, compare.Status, compare.Text, compare.Reasoning, compare.ToolCalls, compare.FinishReason, compare.Usage, compare.Mode}
	for _, name := range changed {
		if g.Changed[name] == 0 {
			continue
		}
		example := g.Examples[name][0]
		line := "in " + printable.Count(g.Changed[name], "pair")
		if example.Difference != "" {
			line += ", such as " + printable.Line(example.Difference) + " upstream"
		}
		lines = append(lines, "The gateway changed the "+strings.ReplaceAll(name, "_", " ")+" "+line+": "+diffCommand(g.Suggester, example))
	}
	if lines == nil {
		lines = []string{"The gateway changed no output, finish reason, usage or mode."}
	}
	for _, part := range compare.RequestParts {
		if pairs := g.RequestChanged[part]; pairs > 0 {
			lines = append(lines, "The gateway changed the request's "+strings.ReplaceAll(part, "_", " ")+" in "+
				printable.Count(pairs, "pair")+": "+diffCommand(g.Suggester, g.Examples[part][0]))
		}
	}
	out.notes(lines...)
}

func diffCommand(suggest run.Suggester, e compare.Example) string {
	return suggest.ShowNamed(e.Outer.File, e.Outer.Exchange, "--diff", e.Inner.File, "--diff-id", e.Inner.Exchange)
}

func writeHopFindings(out *sheet, g *compare.Gateway) {
	rows := table{align: "llrrr"}
	rows.add("Findings", "", "the gateway's", "the upstream's", "not passed on")
	var notes []string
	for _, f := range g.Findings {
		if f.Level == "note" {
			continue
		}
		rows.add(f.Level, f.ID, printable.Number(f.Gateway), printable.Number(f.Upstream), printable.Number(f.Hidden))
		if f.Gateway > 0 {
			notes = append(notes, f.ID+" is the gateway's doing: "+g.Suggester.ShowNamed(f.Example.Outer.File, f.Example.Outer.Exchange))
		}
	}
	if len(rows.rows) == 1 {
		out.notes("No pair has an error or a warning on either side.")
		return
	}
	out.table(rows)
	out.footnotes(notes...)
}
