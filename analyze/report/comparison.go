package report

import (
	"fmt"
	"io"
	"math"
	"slices"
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
	out.alerts(result.Alerts)
	writeChanges(out, result)
	if result.Groups != nil {
		writeGroupChanges(out, result)
	}
	if !HasOnlySummaries(&result.A) && !HasOnlySummaries(&result.B) {
		writeFindingChanges(out, result.Findings)
	}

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
	writeNextAfterComparison(out, result)
}

func writeNextAfterComparison(out *sheet, result *compare.Result) {
	isNewFault := func(f compare.Finding) bool { return f.Status == compare.Appeared && f.Level != noteLevel }
	isWorse := func(c compare.Change) bool { return c.Verdict == compare.Worse }
	switch suggest := result.Suggester; {
	case !suggest.CanReread() || HasOnlySummaries(&result.B):
	case slices.ContainsFunc(result.Findings, isNewFault) || result.B.Requests.Failed > result.A.Requests.Failed:
		out.next("For B's faults, with their evidence", suggest.OnChosen("check"))
	case slices.ContainsFunc(result.Changes, isWorse):
		out.next("To see whether B had an incident", suggest.OnChosen("explain"))
	default:
		out.next("For all of B's figures", suggest.OnChosen("analyze"))
	}
}

func writeChanges(out *sheet, result *compare.Result) {
	changes := slices.Clone(result.Changes)
	if len(result.Alerts) > 0 {
		isShare := func(c compare.Change) bool { return c.Unit == "%" }
		shares := slices.DeleteFunc(slices.Clone(changes), func(c compare.Change) bool { return !isShare(c) })
		changes = slices.Concat(shares, slices.DeleteFunc(changes, isShare))
	}
	rows := table{align: "lrrrrl"}
	rows.add("Figure", "A", "B", "change", fmt.Sprintf("%.0f%% interval", 100*result.Confidence), "")
	notes := []string{"Latencies are in ms, throughputs per second, and rates in % of requests."}
	note := func(text string) {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, c := range changes {
		verdict := verdictWords[c.Verdict]
		if c.Caveat != "" {
			verdict += "*"
			note("* " + strings.ToUpper(c.Caveat[:1]) + c.Caveat[1:] + ".")
		}
		amount, interval := changeCells(c.Percent, c.Difference)
		all := c.WithUnfinished
		if all == nil {
			rows.add(c.Name, figure(c.A), figure(c.B), amount, interval, verdict)
			continue
		}
		rows.add(c.Name, figure(c.A), figure(c.B), amount, interval, "ok only")
		note("With unfinished: a failed or cancelled request counts as taking at least as long as it waited.")
		if low := valueOrZero(all.Difference).Low; c.Verdict == compare.Worse && low != nil && *low <= 0 {
			note("That is worse whatever the interval if clearly more of B's requests ended badly after waiting longer than A's figure.")
		}
		amount, interval = changeCells(all.Percent, all.Difference)
		rows.add(out.indent("with unfinished"), atLeast(all.A, all.AAtLeast), atLeast(all.B, all.BAtLeast), amount, interval, verdict)
	}
	out.table(rows)
	out.footnotes(notes...)
}

func atLeast(value float64, isBound bool) string {
	if isBound {
		return "≥ " + figure(&value)
	}
	return figure(&value)
}

var verdictWords = map[compare.Verdict]string{compare.Better: "better", compare.Worse: "worse", compare.Unproven: "unclear"}

func sideLine(runs []string, s *analyze.Summary) string {
	name := printable.Line(printable.Tail(runs[0], 50))
	if len(runs) > 1 {
		name += " and " + printable.Count(len(runs)-1, "more run")
	}
	line := fmt.Sprintf("%s: %s (%s)", name, printable.Count(s.Requests.Total, "request"), results(s.Requests))
	if HasOnlySummaries(s) {
		return name + ": " + statedSide(s.Benchmarks)
	}
	if s.Duration != nil {
		line += " over " + figure(s.Duration) + " s"
	}
	return line
}

// changeCells gives a change in percent, or where that means nothing in the figure's own unit.
func changeCells(percent, difference *compare.Amount) (amount, interval string) {
	a, unit := percent, "%"
	if a == nil {
		a, unit = difference, ""
	}
	signed := func(n float64) string {
		switch {
		case math.Abs(n) >= 1e9:
			return fmt.Sprintf("%+.1e%s", n, unit)
		case n >= 999.95:
			return "+" + printable.Number(int64(math.Round(n))) + unit
		case n <= -999.95:
			return printable.Number(int64(math.Round(n))) + unit
		default:
			return strings.Replace(fmt.Sprintf("%+.1f%s", n, unit), "-0.0", "+0.0", 1)
		}
	}
	switch {
	case a == nil:
		return unknown, unknown
	case a.Low == nil:
		return signed(a.Value), unknown
	case unit == "%" && *a.High >= 10_000 && *a.Low < 0:
		return signed(a.Value), "too wide to tell"
	case unit == "%" && *a.High >= 10_000:
		return signed(a.Value), signed(*a.Low) + " or more"
	default:
		return signed(a.Value), signed(*a.Low) + " to " + signed(*a.High)
	}
}

func writeGroupChanges(out *sheet, result *compare.Result) {
	var names []string
	for _, name := range []string{"ttft.p50", "ttft.p99", "tpot.mean", "e2e.mean", "output_throughput", "error_rate", "cancel_rate"} {
		if result.Change(name) != nil {
			names = append(names, name)
		}
	}
	groups := table{align: "lrr" + strings.Repeat("r", len(names))}
	groups.add(append([]string{printable.Line(strings.Join(result.GroupBy, ", ")), "ok in A", "ok in B"}, names...)...)
	notes := []string{"A change marked ! has an interval that excludes no change; --format json has them all."}
	if slices.ContainsFunc(result.Groups, hasUnfinished) {
		notes = append(notes, "Latencies here count a failed or cancelled request as taking at least as long as it waited.")
	}
	for _, g := range result.Groups {
		cells := []string{groupName(g.Name), printable.Number(g.A.Requests.OK), printable.Number(g.B.Requests.OK)}
		for _, name := range names {
			cell := unknown
			if c := g.Change(name); c != nil {
				cell = groupChangeCell(c)
			}
			cells = append(cells, cell)
		}
		groups.add(cells...)
		for _, alert := range g.Alerts {
			notes = append(notes, groupName(g.Name)+": "+alert)
		}
		for _, warning := range g.Warnings {
			if strings.Contains(warning, "differ") {
				notes = append(notes, groupName(g.Name)+": "+printable.Line(warning))
			}
		}
	}
	out.table(groups)
	out.footnotes(notes...)
}

func hasUnfinished(g compare.Group) bool {
	return slices.ContainsFunc(g.Changes, func(c compare.Change) bool { return c.WithUnfinished != nil })
}

func groupChangeCell(c *compare.Change) string {
	cell, _ := changeCells(c.Percent, c.Difference)
	if all := c.WithUnfinished; all != nil {
		cell, _ = changeCells(all.Percent, all.Difference)
	}
	if c.Verdict == compare.Better || c.Verdict == compare.Worse {
		return "!" + cell
	}
	return cell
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
