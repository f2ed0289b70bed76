package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
)

// WriteText writes each cause with its examples and consequences, and a closing
// count. A note gets one line, unless notesInFull is set.
func (f *Findings) WriteText(w io.Writer, style Style, notesInFull bool) {
	f.Failures.writeText(w, style, f.suggester)
	inFull, brief := f.causes.causes()
	if notesInFull {
		inFull, brief = slices.Concat(inFull, brief), nil
	}
	for _, c := range inFull {
		f.writeCause(w, style, c)
	}
	f.writeTotals(w, style)
	f.writeWhyUnchecked(w)
	if len(brief) > 0 {
		fmt.Fprintln(w, style.dim("\nThese are legal, and trouble only careless clients (--notes shows where):"))
	}
	for _, note := range brief {
		writeWrapped(w, "  ", 4, style.headline(note.countedCheck))
	}
	f.writeNextStep(&sheet{w: w, style: style, begun: true}, inFull)
}

func (f *Findings) writeNextStep(out *sheet, faults []cause) {
	switch suggest := f.suggester; {
	case !suggest.CanReread() && len(faults) > 0:
		out.next("For the rule, and what does not count", "tokentape check --explain "+faults[0].ID)
	case !suggest.CanReread() || f.Requests == 0:
	case len(faults) > 0 && faults[0].requests > int64(len(f.group(faults[0].ID).examplesAsCause)):
		out.next("For every request with "+faults[0].ID, suggest.OnChosen("requests", "--where", "findings="+faults[0].ID))
	case len(faults) > 0:
		out.next("For a copy without its words, to attach to a bug report", suggest.OnChosen("scrub", "--where", "findings="+faults[0].ID, "-o", "bug.jsonl"))
	case f.Results.Failed+f.Results.Cancelled > 0:
		out.next("For the requests that went badly", suggest.OnChosen("requests", "--where", "result!=ok"))
	default:
		out.next("For latency and throughput", suggest.OnChosen("analyze"))
	}
}

func (s Style) headline(c countedCheck) string {
	return fmt.Sprintf("%s: %s (%s)", s.title(c.Check), c.Summary, printable.Count(c.requests, "request"))
}

func (f *Findings) writeCause(w io.Writer, style Style, c cause) {
	writeWrapped(w, "", 4, style.headline(c.countedCheck))
	for _, consequence := range c.consequences {
		writeWrapped(w, "  and so ", 4, style.headline(consequence))
	}
	for _, example := range f.group(c.ID).examplesAsCause {
		fmt.Fprintf(w, "\n  %s\n", style.bold(f.suggester.ShowNamed(example.File, example.name)))
		writeEvidence(w, "    ", example.Evidence, true)
	}
	fmt.Fprintln(w)
	writeLabelled(w, "  ", "Whose", c.Blame)
	writeLabelled(w, "  ", "Fix", c.Remedy)
	fmt.Fprintln(w)
}

func (f *Findings) writeTotals(w io.Writer, style Style) {
	if f.Requests == 0 && len(f.Groups) == 0 {
		fmt.Fprintln(w, "There are no requests to check.")
	} else {
		writeParagraph(w, fmt.Sprintf("Checked %s: %s.", printable.Count(f.Requests-f.Unchecked, "request"), f.kinds()))
	}
	switch {
	case f.NoneSucceeded():
		failures := f.Failures.counts()
		writeParagraph(w, style.level("error", "No request succeeded.")+" "+printable.Number(totalFailed(failures))+" failed: "+failuresLine(failures)+".")
	case f.Results.Failed+f.Results.Cancelled > 0:
		fmt.Fprintf(w, "Results: %s.\n", results(f.Results))
	}
	if f.Excerpts > 0 {
		fmt.Fprintf(w, "A fault in what was left out of %s would not show.\n", printable.Count(f.Excerpts, "excerpt"))
	}
	if f.Unchecked > 0 {
		writeParagraph(w, "Could not check "+printable.Count(f.Unchecked, "exchange")+" in no known dialect or not recorded in full; tokentape requests lists them.")
	}
	if f.Gaps > 0 {
		writeParagraph(w, "The tape lacks some of the traffic: it notes "+printable.Count(f.Gaps, "gap")+" in recording.")
	}
}

// writeWhyUnchecked quotes the tape. So it is left out of a workflow's log, where a line can be a command.
func (f *Findings) writeWhyUnchecked(w io.Writer) {
	if r := f.firstUnchecked; r != nil {
		writeParagraph(w, printable.Line(r.Name()+" is one that could not be checked: "+printable.Head(*r.Error, 200))+".")
	}
	if cause := f.firstGap.words(); cause != "" {
		writeParagraph(w, "The first gap: "+cause+".")
	}
}

// kinds counts the kinds of finding at each level, consequences included.
func (f *Findings) kinds() string {
	if len(f.Groups) == 0 {
		return "no findings"
	}
	kinds := map[string]int{}
	for _, group := range f.Groups {
		kinds[group.Level]++
	}
	var found []string
	if kinds[noteLevel] == len(f.Groups) {
		found = append(found, "no errors or warnings")
	}
	for _, level := range Levels {
		if kinds[level] > 0 {
			found = append(found, printable.Count(kinds[level], "kind")+" of "+level)
		}
	}
	return strings.Join(found, ", ")
}

func writeEvidence(w io.Writer, indent string, e analyze.Evidence, withPlace bool) {
	place := ""
	if withPlace && e.Event != nil {
		place = fmt.Sprint("event ", *e.Event)
		if e.Time != nil {
			place += " at " + figure(e.Time) + " ms"
		}
		place += ": "
	}
	writeWrapped(w, indent, len(indent)+2, place+printable.Line(e.Message))
	if e.Excerpt != nil {
		fmt.Fprintln(w, indent+printable.Line(*e.Excerpt))
	}
	if r := e.Readings; r != nil {
		fmt.Fprintln(w, indent+"a client that appends gets  "+printable.Quote(r.Appending))
		fmt.Fprintln(w, indent+"one that keeps the last     "+printable.Quote(r.KeepingLast))
		fmt.Fprintln(w, indent+"the server meant            "+printable.Quote(r.Meant))
	}
}
