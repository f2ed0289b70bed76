package report

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/run"
	tables "github.com/tokentape/tokentape/analyze/table"
)

// RequestLines writes a line for each request, as text or else as JSON.
func RequestLines(ctx context.Context, w io.Writer, source run.Source, asText bool) error {
	source.NeedsConversations = !asText && source.Columns == nil
	rows := NewRowWriter(w, source, asText)
	defer rows.Flush()
	for r, err := range run.Requests(ctx, source) {
		if err != nil {
			return err
		}
		if err := rows.Add(r); err != nil {
			return err
		}
	}
	return nil
}

// RequestsTable writes one row per request, in one of the table package's formats. With columns, that is CSV.
func RequestsTable(ctx context.Context, w io.Writer, source run.Source, format string) error {
	source.NeedsConversations = source.Columns == nil
	var writer *tables.Writer
	if source.Columns != nil {
		writer = tables.NewCSVWriter(w, source.Columns)
	} else {
		writer = tables.NewWriter(w, format, source.Analyze.Text)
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
