package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

// WriteCheckList writes a line for every check.
func WriteCheckList(w io.Writer) {
	list := table{align: "lll"}
	for _, c := range analyze.Checks() {
		list.add(c.Level, c.ID, c.Summary)
	}
	list.write(w)
}

// WriteExplanation writes all that there is to know about a check.
func WriteExplanation(w io.Writer, style Style, c analyze.Check) {
	fmt.Fprintf(w, "%s: %s\n\n", style.level(c.Level, c.Level+" "+c.ID), c.Summary)
	writeLabelled(w, "", "Rule", c.Explanation)
	writeLabelled(w, "", "Whose", c.Blame)
	writeLabelled(w, "", "Fix", c.Remedy)
}

// WriteCheckReference writes the checks as Markdown, for the manual.
func WriteCheckReference(w io.Writer) {
	escape := strings.NewReplacer("<", `\<`, "|", `\|`, "[", `\[`).Replace
	fmt.Fprint(w, "| id | level | what it finds |\n|---|---|---|\n")
	for _, c := range analyze.Checks() {
		fmt.Fprintf(w, "| [`%s`](#%[1]s) | %s | %s |\n", c.ID, c.Level, escape(c.Summary))
	}
	for _, c := range analyze.Checks() {
		fmt.Fprintf(w, "\n### %s\n\n%s\n\n- **Whose:** %s.\n- **Fix:** %s\n", c.ID, escape(c.Explanation), escape(c.Blame), escape(c.Remedy))
	}
}

// writeLabelled wraps a paragraph of our own words beside its label.
func writeLabelled(w io.Writer, indent, label, text string) {
	lead := fmt.Sprintf("%s%-7s", indent, label+":")
	writeWrapped(w, lead, len(lead), text)
}
