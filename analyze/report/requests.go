package report

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	tables "github.com/tokentape/tokentape/analyze/table"
)

// RequestsJSONL writes one JSON object per request.
func RequestsJSONL(ctx context.Context, w io.Writer, source run.Source) error {
	source.NeedsConversations = source.Columns == nil
	encoder := newEncoder(w)
	for r, err := range run.Requests(ctx, source) {
		if err != nil {
			return err
		}
		if err := encoder.Encode(rowOf(r, source.Columns)); err != nil {
			return err
		}
	}
	return nil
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

// RequestsTable writes one row per request, in one of the table package's formats. With columns, that is CSV.
func RequestsTable(ctx context.Context, w io.Writer, source run.Source, format string) error {
	source.NeedsConversations = source.Columns == nil
	writer := tables.NewWriter(w, format, source.Analyze.Text)
	if source.Columns != nil {
		writer = tables.NewCSVWriter(w, source.Columns)
	}
	for item, err := range run.Items(ctx, source) {
		if err != nil {
			return err
		}
		for _, loss := range item.Losses {
			writer.AddLoss(loss)
		}
		if item.Request == nil {
			continue
		}
		if err := writer.Add(item.Request); err != nil {
			return err
		}
	}
	return writer.Close()
}
