package report

import (
	"fmt"
	"io"
	"strings"
)

// A sheet lays out a report's parts as text or as Markdown. All that it is given must be printable.
type sheet struct {
	w        io.Writer
	style    Style
	markdown bool
	begun    bool
}

// markup is what Markdown, HTML or GitHub would act on: links, mentions and the rest.
var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`, "&", "&amp;", "<", "&lt;", ">", "&gt;",
	"@", "@&#8203;", "#", "#&#8203;", "://", ":&#8203;//", "www.", "www&#8203;.",
)

func (s *sheet) gap() {
	if s.begun {
		fmt.Fprintln(s.w)
	}
	s.begun = true
}

// table writes a table whose first row is its header.
func (s *sheet) table(t table) {
	s.gap()
	if !s.markdown {
		for i, part := range t.fitted() {
			if i > 0 {
				s.gap()
			}
			lines := part.lines()
			lines[0] = s.style.bold(lines[0])
			fmt.Fprintln(s.w, strings.Join(lines, "\n"))
		}
		return
	}
	for i, row := range t.rows {
		for j := range len(t.align) {
			fmt.Fprint(s.w, "| ")
			if j < len(row) {
				fmt.Fprint(s.w, markup.Replace(row[j]), " ")
			}
		}
		fmt.Fprintln(s.w, "|")
		if i == 0 {
			fmt.Fprintln(s.w, strings.NewReplacer("l", "|:--", "r", "|--:").Replace(t.align)+"|")
		}
	}
}

// facts writes rows of a label and a text. A row with no label continues the one before.
func (s *sheet) facts(t table) {
	s.gap()
	if !s.markdown {
		t.fitted()[0].write(s.w)
		return
	}
	for _, row := range t.rows {
		if row[0] == "" {
			fmt.Fprintf(s.w, "  - %s\n", markup.Replace(row[1]))
		} else {
			fmt.Fprintf(s.w, "- **%s** %s\n", row[0], markup.Replace(row[1]))
		}
	}
}

// notes writes sentences, each on its own line, apart from what came before.
func (s *sheet) notes(lines ...string) {
	if len(lines) > 0 && !s.markdown {
		s.gap()
	}
	s.footnotes(lines...)
}

// footnotes writes sentences right under what came before.
func (s *sheet) footnotes(lines ...string) {
	for _, line := range lines {
		if s.markdown {
			s.gap()
			fmt.Fprintln(s.w, markup.Replace(line))
		} else {
			writeParagraph(s.w, line)
		}
	}
}

// next closes a report with the command that is most useful after it.
func (s *sheet) next(reason, command string) {
	s.notes(reason + ":")
	if s.markdown {
		// The command is one line that begins with a letter, so it cannot close the fence.
		fmt.Fprintf(s.w, "\n```sh\n%s\n```\n", command)
	} else {
		fmt.Fprintln(s.w, "  "+s.style.bold(command))
	}
}

// alerts writes sentences that must not be missed.
func (s *sheet) alerts(lines []string) {
	for i, line := range lines {
		if i == 0 || s.markdown {
			s.gap()
		}
		if s.markdown {
			fmt.Fprintf(s.w, "**%s**\n", markup.Replace(line))
		} else {
			writeParagraph(s.w, s.style.level("error", line))
		}
	}
}

// indent marks a row's name as belonging to the row above.
func (s *sheet) indent(name string) string {
	if s.markdown {
		return "↳ " + name
	}
	return "  " + name
}
