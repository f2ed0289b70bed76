package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
)

type csvEncoder struct {
	out     *csv.Writer
	columns []column
	cells   []string
}

func newCSV(w io.Writer, all []column) *csvEncoder {
	e := &csvEncoder{out: csv.NewWriter(w), columns: all}
	for _, c := range all {
		e.cells = append(e.cells, inert(c.Name))
	}
	_ = e.out.Write(e.cells) // flush reports the error
	return e
}

func (e *csvEncoder) write(row *Row) error {
	for i := range e.columns {
		e.cells[i] = Cell(e.columns[i].of(row))
	}
	return e.out.Write(e.cells)
}

// Cell returns a value as CSV has it: empty if it is unknown, and with text that no spreadsheet will run.
func Cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return inert(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []string:
		return inert(strings.Join(value, " "))
	case map[string]string:
		return inert(asJSON(value))
	default:
		return fmt.Sprint(value)
	}
}

// inert keeps a spreadsheet from taking text for a formula, and a terminal from obeying it.
func inert(text string) string {
	text = printable.Lines(text)
	if start := strings.TrimSpace(text); strings.HasPrefix(text, "\t") || strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}

func (e *csvEncoder) flush() error {
	e.out.Flush()
	return e.out.Error()
}

func (e *csvEncoder) close() error { return e.flush() }
