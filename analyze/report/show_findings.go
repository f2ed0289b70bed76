package report

import (
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
)

// findings writes each cause with its consequences under it. A note gets one line, unless all is to be shown.
func (v viewer) findings(g generation) {
	tally := causeTally{}
	tally.add(checksOf(g.Evidence))
	inFull, brief := tally.causes()
	switch {
	case len(g.Evidence) == 0:
		fmt.Fprintln(v.w, "\nNo findings.")
	case len(inFull) == 0 && !v.all:
		fmt.Fprintln(v.w, "\nNo errors or warnings.")
	default:
		v.heading("Findings")
	}
	if v.all {
		inFull, brief = slices.Concat(inFull, brief), nil
	}
	for _, c := range inFull {
		v.cause(g, c)
	}
	for _, note := range brief {
		fmt.Fprintf(v.w, "  %s: %s\n", v.style.title(note.Check), printable.Line(g.evidenceOf(note.ID).Message))
	}
}

func (v viewer) cause(g generation, c cause) {
	fmt.Fprintf(v.w, "  %s: %s\n", v.style.title(c.Check), c.Summary)
	writeEvidence(v.w, "    ", g.evidenceOf(c.ID), true)
	for _, consequence := range c.consequences {
		fmt.Fprintf(v.w, "    and so %s: %s\n", v.style.title(consequence.Check), printable.Line(g.evidenceOf(consequence.ID).Message))
	}
	if c.Level != noteLevel {
		writeLabelled(v.w, "    ", "Whose", c.Blame)
	}
	writeLabelled(v.w, "    ", "Fix", c.Remedy)
}

func (g generation) evidenceOf(id string) analyze.Evidence {
	return g.Evidence[slices.IndexFunc(g.Evidence, func(e analyze.Evidence) bool { return e.Check == id })]
}

func checksOf(evidence []analyze.Evidence) (ids []string) {
	for _, e := range evidence {
		ids = append(ids, e.Check)
	}
	return ids
}

func checkOf(evidence analyze.Evidence) analyze.Check {
	checks := analyze.Checks()
	return checks[slices.IndexFunc(checks, func(c analyze.Check) bool { return c.ID == evidence.Check })]
}
