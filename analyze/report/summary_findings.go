package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
)

// maxSummaryCauses keeps the summary on one screen.
const maxSummaryCauses = 6

func (s *Summary) writeFindings(w io.Writer, style Style) {
	faults, notes := s.causes.causes()
	fmt.Fprintln(w)
	if len(faults) == 0 {
		writeParagraph(w, s.noFaults())
	} else {
		s.writeFaults(w, style, faults)
	}
	if len(notes) > 0 {
		writeParagraph(w, style.dim(notesLine(notes)))
	}
}

func (s *Summary) writeFaults(w io.Writer, style Style, faults []cause) {
	shown := faults[:min(len(faults), maxSummaryCauses)]
	rows := table{align: "llr"}
	for _, c := range shown {
		rows.add(c.Level, c.ID, printable.Count(c.requests, "request"))
	}
	fmt.Fprintln(w, style.bold("Findings"))
	for i, line := range rows.lines() {
		c := shown[i]
		fmt.Fprintln(w, style.level(c.Level, c.Level)+strings.TrimPrefix(line, c.Level))
		for _, consequence := range c.consequences {
			fmt.Fprintf(w, "  and so %s (%s)\n", style.title(consequence.Check), printable.Count(consequence.requests, "request"))
		}
		fmt.Fprintln(w, "  "+style.dim(s.suggester.Show(s.examples[c.ID])))
	}
	if more := len(faults) - len(shown); more > 0 {
		fmt.Fprintf(w, "and %s; tokentape check lists them all\n", printable.Count(more, "more kind"))
	}
}

func (s *Summary) writeMarkdownFindings(out *sheet) {
	faults, notes := s.causes.causes()
	rows := table{align: "llrl"}
	rows.add("Level", "Finding", "Requests", "Meaning")
	for _, c := range faults {
		rows.add(c.Level, c.ID, printable.Number(c.requests), c.Summary)
		for _, consequence := range c.consequences {
			rows.add(consequence.Level, "and so "+consequence.ID, printable.Number(consequence.requests), consequence.Summary)
		}
	}
	if len(faults) == 0 {
		out.notes(s.noFaults())
	} else {
		out.table(rows)
	}
	if len(notes) > 0 {
		out.notes(notesLine(notes))
	}
}

// noFaults must not read as "all is well" where it is not.
func (s *Summary) noFaults() string {
	if HasOnlySummaries(&s.Summary) {
		return "Not checked for faults: that needs the requests."
	}
	none := "No findings"
	if len(s.Findings) > 0 {
		none = "No errors or warnings"
	}
	if unfinished := s.Requests.Failed + s.Requests.Cancelled; unfinished > 0 {
		return fmt.Sprintf("%s, but %s of %s failed or got cancelled.", none, printable.Number(unfinished), printable.Count(s.Requests.Total, "request"))
	}
	return none + "."
}

func notesLine(notes []cause) string {
	parts := make([]string, len(notes))
	for i, note := range notes {
		parts[i] = fmt.Sprintf("%s (%s)", note.ID, printable.Count(note.requests, "request"))
	}
	return "Notes: " + strings.Join(parts, ", ") + "."
}
