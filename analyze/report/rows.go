package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// A RowWriter writes a line for each request: JSON, or text with the source's columns or else those that have something to tell.
type RowWriter struct {
	w      io.Writer
	source run.Source
	// encoder is nil for text, whose requests are held so that their cells can be aligned.
	encoder *json.Encoder
	held    []*analyze.Request
	columns []textColumn
	rows    table
}

// NewRowWriter returns a writer of text or of JSON lines.
func NewRowWriter(w io.Writer, source run.Source, asText bool) *RowWriter {
	rows := &RowWriter{w: w, source: source}
	if !asText {
		rows.encoder = newEncoder(w)
	}
	return rows
}

// Add writes a request, at the latest on the next Flush.
func (w *RowWriter) Add(r *analyze.Request) error {
	const linesAlignedAtOnce = 1000
	if w.encoder != nil {
		return w.encoder.Encode(rowOf(r, w.source.Columns))
	}
	w.held = append(w.held, r)
	if len(w.held) == linesAlignedAtOnce {
		w.Flush()
	}
	return nil
}

// Flush writes the requests that are held. The first of them decide the columns.
func (w *RowWriter) Flush() {
	if w.columns == nil && len(w.held) > 0 {
		w.columns = textColumns(w.source, w.held)
		w.rows = headerOf(w.columns)
	}
	for _, r := range w.held {
		w.rows.add(cellsOf(w.columns, r)...)
	}
	if len(w.held) > 0 {
		w.rows.write(w.w)
	}
	w.held = nil
}

// rowOf returns the request, or only those of its fields that are named.
func rowOf(r *analyze.Request, columns []query.Field) any {
	if columns == nil {
		return r
	}
	row := map[string]any{}
	for _, field := range columns {
		row[field.Name] = field.Of(r)
	}
	return row
}

type textColumn struct {
	heading  string
	isNumber bool
	cell     func(*analyze.Request) string
}

func headerOf(columns []textColumn) (t table) {
	var headings []string
	for _, c := range columns {
		headings = append(headings, c.heading)
		if c.isNumber {
			t.align += "r"
		} else {
			t.align += "l"
		}
	}
	t.add(headings...)
	return t
}

func cellsOf(columns []textColumn, r *analyze.Request) []string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.cell(r)
	}
	return cells
}

// usualColumns are shown unless --columns names others. Those that are optional need a value among the first requests.
var usualColumns = []struct {
	field    string
	optional bool
}{
	{"exchange", false}, {"start_unix_ns", true}, {"dialect", false}, {"model", false}, {"result", false}, {"status", true},
	{"input_tokens", false}, {"output_tokens", false}, {"ttft_ms", false}, {"wait_ms", true}, {"tpot_ms", false}, {"e2e_ms", false},
	{"cost_usd", true}, {"labels", true}, {"findings", false}, {"text", true},
}

func textColumns(source run.Source, first []*analyze.Request) (columns []textColumn) {
	fields := source.Columns
	if fields == nil {
		for _, usual := range usualColumns {
			field, _ := query.ColumnNamed(usual.field) // a test has seen that they exist
			if !usual.optional || slices.ContainsFunc(first, func(r *analyze.Request) bool { return textOf(field, r) != unknown }) {
				fields = append(fields, field)
			}
		}
		// What the rows are sorted by should be there to see.
		for _, field := range source.Order.Fields() {
			if !slices.ContainsFunc(fields, func(shown query.Field) bool { return shown.Name == field.Name }) {
				fields = slices.Insert(fields, 1, field)
			}
		}
	}
	for _, field := range fields {
		c := textColumnOf(field, source.Paths)
		if field.Name == "findings" && source.Columns == nil {
			c.cell = faultsText
		}
		columns = append(columns, c)
	}
	return columns
}

// faultsText leaves out notes, which nearly every healthy stream has.
func faultsText(r *analyze.Request) string {
	isNote := func(id string) bool { return checkLevels[id] == noteLevel }
	return strings.Join(slices.DeleteFunc(slices.Clone(r.Findings), isNote), ",")
}

var checkLevels = func() map[string]string {
	levels := map[string]string{}
	for _, c := range analyze.Checks() {
		levels[c.ID] = c.Level
	}
	return levels
}()

var headings = map[string]string{"start_unix_ns": "START (UTC)", "input_tokens": "IN", "output_tokens": "OUT", "cost_usd": "COST"}

func textColumnOf(field query.Field, paths []string) textColumn {
	c := textColumn{
		heading:  headings[field.Name],
		isNumber: (field.Kind == query.Integer || field.Kind == query.Number) && field.Name != "start_unix_ns",
		cell:     func(r *analyze.Request) string { return textOf(field, r) },
	}
	if c.heading == "" {
		c.heading = strings.Replace(strings.ToUpper(printable.Line(field.Name)), "_MS", " ms", 1)
	}
	if field.Name == "exchange" {
		c.cell = func(r *analyze.Request) string { return nameAmong(paths, r) }
	}
	return c
}

// nameAmong puts the file in front of a request's name, unless that is clear without it.
func nameAmong(paths []string, r *analyze.Request) string {
	// This is the length of the recorder's ids. Shorter ones mean little without their file.
	const uniqueIDLength = 21
	if len(paths) > 1 || r.File != paths[0] && len(r.Exchange) < uniqueIDLength {
		return printable.Line(r.File + " " + r.Name())
	}
	return printable.Line(r.Name())
}

func textOf(field query.Field, r *analyze.Request) string {
	switch value := field.Of(r).(type) {
	case nil:
		return unknown
	case float64:
		if strings.HasSuffix(field.Name, "cost_usd") {
			return dollars(value)
		}
		return figure(&value)
	case int64:
		return integerText(field.Name, value)
	case []string:
		return strings.Join(value, ",")
	case map[string]string:
		return labelsText(value)
	case string:
		return wordsText(field, value)
	default:
		return fmt.Sprint(value)
	}
}

func integerText(field string, value int64) string {
	switch field {
	case "start_unix_ns":
		return time.Unix(0, value).UTC().Format("2006-01-02T15:04:05.000")
	case "status", "index":
		return strconv.FormatInt(value, 10)
	default:
		return printable.Number(value)
	}
}

func wordsText(field query.Field, value string) string {
	switch {
	case field.IsContent:
		return printable.Quote(printable.Head(value, 60))
	case strings.HasSuffix(field.Name, "model"):
		return printable.Tail(printable.Line(value), 30)
	default:
		return printable.Line(printable.Head(value, 200))
	}
}

func labelsText(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		// Tokentape's own say how an exchange was read, and are no news in a list.
		if !strings.HasPrefix(name, "tokentape.") {
			pairs = append(pairs, name+"="+labels[name])
		}
	}
	if pairs == nil {
		return unknown
	}
	return printable.Line(printable.Head(strings.Join(pairs, ","), 60))
}
