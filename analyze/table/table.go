// Package table writes requests as CSV, Parquet and Arrow, and reads the Parquet
// back. It is the only package that imports Arrow. It is shared between
// tokentape's folders and is not API.
package table

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/formats/tape"
)

// The formats.
const (
	CSV     = "csv"
	Parquet = "parquet"
	Arrow   = "arrow"
)

// A Row is a request, and the losses noted on the tape next to it. Carrying them
// in columns keeps the number of rows true, and survives any tool that copies rows.
type Row struct {
	// Request has no Dialect in the one row of a table that has losses and no requests.
	analyze.Request
	Losses, LostExchanges int64
}

// HasRequest reports whether the row has more than losses.
func (r *Row) HasRequest() bool { return r.Dialect != "" }

const (
	lossesColumn = "losses"
	lostColumn   = "lost_exchanges"
)

// A column is a field of the request, or one of the two counts of loss.
type column struct {
	query.Field
	// group and leaf are the parts of a name like "server.queue_ms". Most columns have no group.
	group, leaf string
}

func columns(withContent bool) (all []column) {
	for _, f := range append(query.Fields(), query.Field{Name: lossesColumn, Kind: query.Integer}, query.Field{Name: lostColumn, Kind: query.Integer}) {
		c := column{Field: f, leaf: f.Name}
		if group, leaf, inGroup := strings.Cut(f.Name, "."); inGroup {
			c.group, c.leaf = group, leaf
		}
		if withContent || !f.IsContent {
			all = append(all, c)
		}
	}
	return all
}

// grouped divides columns into single ones and the members of each group.
func grouped(all []column) (groups [][]column) {
	for i, c := range all {
		if i == 0 || c.group == "" || c.group != all[i-1].group {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

// of is [query.Field.Of], with nested values as JSON and text as valid UTF-8.
func (c *column) of(row *Row) any {
	switch {
	case c.Name == lossesColumn:
		return row.Losses
	case c.Name == lostColumn:
		return row.LostExchanges
	case !row.HasRequest():
		return nil
	}
	if c.Name == query.BenchmarkField && row.Benchmark != nil {
		return asJSON(row.Benchmark)
	}
	value := c.Of(&row.Request)
	if text, ok := value.(string); ok {
		return valid(text)
	}
	if c.Kind == query.Other && value != nil {
		return asJSON(value)
	}
	return value
}

func valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

func asJSON(value any) string {
	text, _ := json.Marshal(value) // a request holds nothing that JSON cannot
	return string(text)
}

// An encoder writes one format. flush ends a batch or row group.
type encoder interface {
	write(*Row) error
	flush() error
	close() error
}

// A Writer writes a table, in bounded memory.
type Writer struct {
	encoder encoder
	// row waits for the losses that follow it.
	row       Row
	batchSize int
}

// NewWriter returns a writer of one of the formats. withContent adds the columns of [analyze.Content].
func NewWriter(w io.Writer, format string, withContent bool) *Writer {
	all := columns(withContent)
	switch format {
	case CSV:
		return &Writer{encoder: newCSV(w, slices.DeleteFunc(all, func(c column) bool { return c.Kind == query.Numbers || c.Name == query.BenchmarkField }))}
	case Arrow:
		return &Writer{encoder: newArrow(w, all)}
	default:
		return &Writer{encoder: newParquet(w, all)}
	}
}

// NewCSVWriter returns a writer of just these fields.
func NewCSVWriter(w io.Writer, fields []query.Field) *Writer {
	chosen := make([]column, len(fields))
	for i, f := range fields {
		chosen[i] = column{Field: f}
	}
	return &Writer{encoder: newCSV(w, chosen)}
}

// Add writes a request.
func (w *Writer) Add(r *analyze.Request) error {
	if w.row.HasRequest() {
		if err := w.writeRow(); err != nil {
			return err
		}
	}
	w.row.Request = *r
	return nil
}

// AddLoss counts a loss in the latest row, or else the next.
func (w *Writer) AddLoss(loss tape.Loss) {
	w.row.Losses++
	if loss.Exchanges != nil {
		w.row.LostExchanges += *loss.Exchanges
	}
}

func (w *Writer) writeRow() error {
	const fixedSize, maxBatchSize = 1 << 10, 16 << 20
	w.batchSize += fixedSize + 8*len(w.row.ITL)
	if w.row.Content != nil {
		w.batchSize += len(w.row.Text) + len(w.row.Reasoning)
		for _, t := range w.row.Tensors {
			w.batchSize += 8 * len(t.Values)
		}
	}
	err := w.encoder.write(&w.row)
	w.row = Row{}
	if err != nil || w.batchSize < maxBatchSize {
		return err
	}
	w.batchSize = 0
	return w.encoder.flush()
}

// Close completes the table.
func (w *Writer) Close() error {
	if w.row.HasRequest() || w.row.Losses > 0 {
		if err := w.writeRow(); err != nil {
			return err
		}
	}
	return w.encoder.close()
}
