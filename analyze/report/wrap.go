package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// pageWidth is what every summary fits, apart from a command or a single word that is longer.
const pageWidth = 80

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func visibleWidth(text string) int {
	return runewidth.StringWidth(colourCode.ReplaceAllString(text, ""))
}

// wrap breaks text between words, into lines of at most that width. A command
// at its end gets a line of its own and stays whole, so that it can be copied.
func wrap(text string, width int) (lines []string) {
	if visibleWidth(text) <= width || strings.HasPrefix(text, "tokentape ") {
		return []string{text}
	}
	if sentence, arguments, hasCommand := strings.Cut(text, ": tokentape "); hasCommand {
		return append(wrap(sentence+":", width), "tokentape "+arguments)
	}
	words := strings.Split(text, " ")
	line := words[0]
	for _, word := range words[1:] {
		if strings.TrimSpace(line) != "" && visibleWidth(line)+1+visibleWidth(word) > width {
			lines = append(lines, strings.TrimRight(line, " "))
			line = word
		} else {
			line += " " + word
		}
	}
	return append(lines, line)
}

// writeWrapped writes text after a lead, and indents the lines after the first.
func writeWrapped(w io.Writer, lead string, indent int, text string) {
	if visibleWidth(lead+text) <= pageWidth {
		fmt.Fprintln(w, lead+text)
		return
	}
	for _, line := range wrap(text, pageWidth-max(indent, visibleWidth(lead))) {
		fmt.Fprintln(w, lead+line)
		lead = strings.Repeat(" ", indent)
	}
}

// writeParagraph writes a sentence or a few at the margin.
func writeParagraph(w io.Writer, text string) { writeWrapped(w, "", 2, text) }

// columnWidths returns the width that each column needs.
func (t *table) columnWidths() []int {
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], visibleWidth(cell))
		}
	}
	return widths
}

const columnGap = 2

func totalWidth(widths []int) int {
	total := columnGap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return total
}

// fitted returns the table as one or more that fit the page.
func (t *table) fitted() []table {
	const narrowestProse = 12
	widths := t.columnWidths()
	last := len(widths) - 1
	room := pageWidth - totalWidth(widths[:last]) - columnGap
	switch {
	case totalWidth(widths) <= pageWidth:
		return []table{*t}
	case t.align[last] == 'l' && (room >= max(narrowestProse, widths[last]/4) || last == 1):
		return []table{t.withLastColumnWrapped(max(room, narrowestProse))}
	default:
		return t.bands(widths)
	}
}

func (t *table) withLastColumnWrapped(width int) table {
	wrapped := table{align: t.align}
	last := len(t.align) - 1
	for _, row := range t.rows {
		if len(row) <= last {
			wrapped.add(row...)
			continue
		}
		before := row[:last]
		for _, line := range wrap(row[last], width) {
			wrapped.add(append(slices.Clone(before), line)...)
			before = make([]string, last)
		}
	}
	return wrapped
}

// bands divides the columns among several tables, each of which starts with the rows' names.
func (t *table) bands(widths []int) (bands []table) {
	for from := 1; from < len(widths); {
		to := from + 1
		for to < len(widths) && widths[0]+columnGap+totalWidth(widths[from:to+1]) <= pageWidth {
			to++
		}
		band := table{align: t.align[:1] + t.align[from:to]}
		for _, row := range t.rows {
			band.add(slices.Concat(row[:1], row[min(from, len(row)):min(to, len(row))])...)
		}
		if to == from+1 && t.align[from] == 'l' {
			band = band.withLastColumnWrapped(max(pageWidth-widths[0]-columnGap, pageWidth/3))
		}
		bands = append(bands, band)
		from = to
	}
	return bands
}
