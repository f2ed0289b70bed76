// Package report renders analyses for people and programs. It is shared between
// tokentape's folders and is not API.
//
// Writers are expected to be buffered and to keep their first error, so the
// text renderers do not check each write.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/tokentape/tokentape/formats/printable"
)

// A Style says whether text may be coloured.
type Style struct{ Colour bool }

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s Style) bold(text string) string { return s.paint("1", text) }
func (s Style) dim(text string) string  { return s.paint("2", text) }

// level colours text by a check's level.
func (s Style) level(level, text string) string {
	return s.paint(map[string]string{"error": "1;31", "warning": "1;33", "note": "36"}[level], text)
}

// unknown stands for null in text.
const unknown = "-"

// figure rounds to about three significant digits, and never to fewer than the whole number has.
func figure(value *float64) string {
	switch {
	case value == nil:
		return unknown
	case math.Abs(*value) >= 999.95:
		return printable.Number(int64(math.Round(*value)))
	case math.Abs(*value) >= 9.995:
		return strconv.FormatFloat(*value, 'f', 1, 64)
	case math.Abs(*value) >= 0.0995 || *value == 0:
		return strconv.FormatFloat(*value, 'f', 2, 64)
	default:
		return strconv.FormatFloat(*value, 'f', 3, 64)
	}
}

func count(value *int64) string {
	if value == nil {
		return unknown
	}
	return printable.Number(*value)
}

func word(value *string) string {
	if value == nil {
		return unknown
	}
	return printable.Line(*value)
}

// A table aligns cells, which must already be printable.
type table struct {
	// align has an 'l' or 'r' for each column.
	align  string
	rows   [][]string
	widths []int
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// lines lays out the rows added so far and forgets them. Columns never narrow, so a table can be written in parts.
func (t *table) lines() []string {
	if t.widths == nil {
		t.widths = make([]int, len(t.align))
	}
	for _, row := range t.rows {
		for i, cell := range row {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	lines := make([]string, len(t.rows))
	for i, row := range t.rows {
		for j, cell := range row {
			if t.align[j] == 'r' {
				row[j] = runewidth.FillLeft(cell, t.widths[j])
			} else {
				row[j] = runewidth.FillRight(cell, t.widths[j])
			}
		}
		lines[i] = strings.TrimRight(strings.Join(row, "  "), " ")
	}
	t.rows = t.rows[:0]
	return lines
}

func (t *table) write(w io.Writer) {
	for _, line := range t.lines() {
		fmt.Fprintln(w, line)
	}
}

// JSON writes one value, indented.
func JSON(w io.Writer, value any) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(controlEscaper{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// controlEscaper escapes the control characters that encoding/json lets through
// and terminals obey. It relies on the encoder writing whole values.
type controlEscaper struct{ w io.Writer }

func (c controlEscaper) Write(p []byte) (int, error) {
	isControl := func(r rune) bool { return r >= 0x7f && r <= 0x9f }
	for rest := p; ; {
		i := bytes.IndexFunc(rest, isControl)
		if i < 0 {
			_, err := c.w.Write(rest)
			return len(p), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		fmt.Fprintf(c.w, `%s\u%04x`, rest[:i], r)
		rest = rest[i+size:]
	}
}
