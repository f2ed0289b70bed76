package report

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	tables "github.com/tokentape/tokentape/analyze/table"
	"github.com/tokentape/tokentape/formats/printable"
)

// RequestsJSONL writes one JSON object per request.
func RequestsJSONL(ctx context.Context, w io.Writer, source run.Source) error {
	encoder := newEncoder(w)
	return source.Each(ctx, func(r *analyze.Request) error { return encoder.Encode(r) }, nil)
}

// RequestsTable writes one row per request, in one of the table package's formats.
func RequestsTable(ctx context.Context, w io.Writer, source run.Source, format string) error {
	writer := tables.NewWriter(w, format, source.Analyze.Text)
	if err := source.Each(ctx, writer.Add, writer.AddLoss); err != nil {
		return err
	}
	return writer.Close()
}

// RequestsText writes one line per request.
func RequestsText(ctx context.Context, w io.Writer, source run.Source) error {
	const linesAlignedAtOnce = 1000
	rows := table{align: "llllrrrrrll"}
	header := []string{"EXCHANGE", "DIALECT", "MODEL", "RESULT", "IN", "OUT", "TTFT ms", "TPOT ms", "E2E ms", "FINDINGS"}
	if source.Analyze.Text {
		header = append(header, "TEXT")
	}
	err := source.Each(ctx, func(r *analyze.Request) error {
		if header != nil {
			rows.add(header...)
			header = nil
		}
		if rows.add(requestCells(r, len(source.Paths) > 1)...); len(rows.rows) == linesAlignedAtOnce {
			rows.write(w)
		}
		return nil
	}, nil)
	rows.write(w)
	return err
}

func requestCells(r *analyze.Request, withFile bool) []string {
	name := r.Exchange
	if withFile {
		name = r.File + " " + name
	}
	if r.Inference != nil {
		name += fmt.Sprint("#", *r.Inference)
	}
	cells := []string{
		printable.Line(name), r.Dialect, printable.Tail(word(r.Model), 30), string(r.Result), count(r.InputTokens), count(r.OutputTokens),
		figure(r.TTFT), figure(r.TPOT), figure(r.E2E), strings.Join(r.Findings, ","),
	}
	if r.Content != nil {
		cells = append(cells, printable.Quote(printable.Head(r.Text, 60)))
	}
	return cells
}
