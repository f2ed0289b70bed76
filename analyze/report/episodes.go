package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/formats/printable"
)

// mostEpisodes keeps a report on a long run readable. JSON has them all.
const mostEpisodes = 10

// EpisodesText writes an explanation for a terminal.
func EpisodesText(w io.Writer, style Style, x *explain.Explanation) {
	out := &sheet{w: w, style: style}
	for _, story := range x.Stories {
		out.notes(style.bold(printable.Line(story.Headline())))
		writeSentences(w, story.Account...)
	}
	if len(x.Stories) == 0 {
		out.notes(x.Verdict())
	}
	for _, e := range x.Episodes[:min(len(x.Episodes), mostEpisodes)] {
		heading := style.bold(e.When()) + "  " + style.level("warning", e.Cause) + ":"
		if visibleWidth(heading+" "+e.Harm()) <= pageWidth {
			out.notes(heading + " " + e.Harm())
		} else {
			out.notes(heading)
			writeSentences(w, e.Harm()+".")
		}
		writeSentences(w, e.Evidence...)
		if e.Culprit != nil {
			fmt.Fprintln(w, "  "+style.bold("Culprit: "+printable.Line(*e.Culprit)))
		}
		writeSentences(w, "Remedy: "+e.Remedy)
		for _, command := range e.Commands {
			fmt.Fprintln(w, "  "+style.dim(command))
		}
	}
	out.notes(closingNotes(x)...)
}

// writeSentences writes each one indented, and breaks a long one between words.
func writeSentences(w io.Writer, sentences ...string) {
	for _, sentence := range sentences {
		writeWrapped(w, "  ", 4, printable.Line(sentence))
	}
}

// EpisodesMarkdown writes an explanation for a ticket or a pull request.
func EpisodesMarkdown(w io.Writer, x *explain.Explanation) {
	out := &sheet{w: w, markdown: true}
	writeSection := func(title string, points []string) {
		out.gap()
		fmt.Fprintf(w, "### %s\n\n", markup.Replace(printable.Line(title)))
		for _, point := range points {
			fmt.Fprintf(w, "- %s\n", markup.Replace(printable.Line(point)))
		}
	}
	for _, story := range x.Stories {
		writeSection(story.Headline(), story.Account)
	}
	if len(x.Stories) == 0 {
		out.notes(x.Verdict())
	}
	for _, e := range x.Episodes[:min(len(x.Episodes), mostEpisodes)] {
		writeSection(e.When()+", "+e.Cause+": "+e.Harm(), e.Evidence)
		if e.Culprit != nil {
			fmt.Fprintf(w, "- **Culprit** %s\n", markup.Replace(printable.Line(*e.Culprit)))
		}
		fmt.Fprintf(w, "- **Remedy** %s\n", markup.Replace(e.Remedy))
		// Each command is one line that begins with a letter, so none can close the fence.
		fmt.Fprintf(w, "\n```sh\n%s\n```\n", strings.Join(e.Commands, "\n"))
	}
	out.notes(closingNotes(x)...)
}

func closingNotes(x *explain.Explanation) []string {
	var notes []string
	if more := len(x.Episodes) - mostEpisodes; more > 0 {
		notes = append(notes, fmt.Sprintf("And %s; --format json lists them all.", printable.Count(more, "smaller episode")))
	}
	for _, note := range x.Notes {
		notes = append(notes, printable.Line(note))
	}
	return notes
}
