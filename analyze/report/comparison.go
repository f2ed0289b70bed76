package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/formats/printable"
)

// ComparisonText writes a comparison for a terminal.
func ComparisonText(w io.Writer, style Style, result *compare.Result) {
	writeComparison(&sheet{w: w, style: style}, result)
}

// ComparisonMarkdown writes a comparison for a pull request.
func ComparisonMarkdown(w io.Writer, result *compare.Result) {
	writeComparison(&sheet{w: w, markdown: true}, result)
}

func writeComparison(out *sheet, result *compare.Result) {
	sides := table{align: "ll"}
	sides.add("A", sideLine(result.RunsA, &result.A))
	sides.add("B", sideLine(result.RunsB, &result.B))
	out.facts(sides)

	changes := table{align: "llrrrrl"}
	changes.add("Figure", "", "A", "B", "change", fmt.Sprintf("%.0f%% interval", 100*result.Confidence), "")
	for _, c := range result.Changes {
		amount, interval := changeCells(&c)
		changes.add(c.Name, c.Unit, figure(c.A), figure(c.B), amount, interval, verdictWords[c.Verdict])
	}
	out.table(changes)
	if result.Groups != nil {
		writeGroupChanges(out, result)
	}
	writeFindingChanges(out, result.Findings)

	var notes []string
	for _, warning := range result.Warnings {
		notes = append(notes, printable.Line(warning))
	}
	for _, o := range result.Gates {
		gate := o.Gate
		if o.Group != nil {
			gate += " in " + *o.Group
		}
		notes = append(notes, printable.Line(fmt.Sprintf("%s %s: %s.", strings.ToUpper(o.Status), gate, o.Reason)))
	}
	out.notes(notes...)
}

var verdictWords = map[compare.Verdict]string{compare.Better: "better", compare.Worse: "worse", compare.Unproven: "no clear change"}

func sideLine(runs []string, s *analyze.Summary) string {
	name := printable.Line(printable.Tail(runs[0], 50))
	if len(runs) > 1 {
		name += " and " + printable.Count(len(runs)-1, "more run")
	}
	line := fmt.Sprintf("%s: %s (%s)", name, printable.Count(s.Requests.Total, "request"), results(s.Requests))
	if s.Duration != nil {
		line += " over " + figure(s.Duration) + " s"
	}
	return line
}

// changeCells gives a change in percent, or where that means nothing in the figure's own unit.
func changeCells(c *compare.Change) (amount, interval string) {
	a, unit := c.Percent, "%"
	if a == nil {
		a, unit = c.Difference, ""
	}
	signed := func(n float64) string {
		if math.Abs(n) >= 1e6 {
			return fmt.Sprintf("%+.1e%s", n, unit)
		} else if math.Abs(n) >= 999.95 {
			return fmt.Sprintf("%+.0f%s", n, unit)
		}
		return strings.Replace(fmt.Sprintf("%+.1f%s", n, unit), "-0.0", "+0.0", 1)
	}
	switch {
	case a == nil:
		return unknown, unknown
	case a.Low == nil:
		return signed(a.Value), unknown
	default:
		return signed(a.Value), signed(*a.Low) + " to " + signed(*a.High)
	}
}

func writeGroupChanges(out *sheet, result *compare.Result) {
	var names []string
	for _, name := range []string{"ttft.p50", "ttft.p99", "tpot.mean", "e2e.mean", "output_throughput", "error_rate"} {
		if result.Change(name) != nil {
			names = append(names, name)
		}
	}
	groups := table{align: "lrr" + strings.Repeat("r", len(names))}
	groups.add(append([]string{printable.Line(strings.Join(result.GroupBy, ", ")), "ok in A", "ok in B"}, names...)...)
	notes := []string{"A change marked ! has an interval that excludes no change; --format json has them all."}
	for _, g := range result.Groups {
		cells := []string{groupName(g.Name), printable.Number(g.A.Requests.OK), printable.Number(g.B.Requests.OK)}
		for _, name := range names {
			cell := unknown
			if c := g.Change(name); c != nil {
				cell, _ = changeCells(c)
				if c.Verdict == compare.Better || c.Verdict == compare.Worse {
					cell = "!" + cell
				}
			}
			cells = append(cells, cell)
		}
		groups.add(cells...)
		for _, warning := range g.Warnings {
			if strings.Contains(warning, "differ") {
				notes = append(notes, groupName(g.Name)+": "+printable.Line(warning))
			}
		}
	}
	out.table(groups)
	out.footnotes(notes...)
}

func groupName(name string) string { return printable.Line(printable.Tail(name, 60)) }

func writeFindingChanges(out *sheet, findings []compare.Finding) {
	changed := table{align: "llrrl"}
	changed.add("Findings", "", "A", "B", "")
	for _, f := range findings {
		if f.Status != compare.Stayed || f.Level != "note" {
			changed.add(f.Level, f.ID, printable.Number(f.A), printable.Number(f.B), f.Status)
		}
	}
	if len(changed.rows) > 1 {
		out.table(changed)
	} else {
		out.notes("No finding appeared or went.")
	}
}
