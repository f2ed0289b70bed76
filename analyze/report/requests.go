package report

import (
	"context"
	"fmt"
	"io"
	"slices"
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
	var held []*analyze.Request
	var rows table
	var withWait bool
	flush := func() {
		if rows.align == "" && len(held) > 0 {
			withWait = slices.ContainsFunc(held, func(r *analyze.Request) bool { return r.Wait != nil })
			rows = requestsHeader(withWait, source.Analyze.Text)
		}
		for _, r := range held {
			rows.add(requestCells(r, len(source.Paths) > 1 || r.File != source.Paths[0] && len(r.Exchange) < uniqueIDLength, withWait)...)
		}
		rows.write(w)
		held = held[:0]
	}
	err := source.Each(ctx, func(r *analyze.Request) error {
		if held = append(held, r); len(held) == linesAlignedAtOnce {
			flush()
		}
		return nil
	}, nil)
	flush()
	return err
}

// uniqueIDLength is that of the recorder's ids. Shorter ones mean little without their file.
const uniqueIDLength = 21

const waitColumn = 7

func requestsHeader(withWait, withText bool) table {
	rows := table{align: "llllrrrrrll"}
	header := []string{"EXCHANGE", "DIALECT", "MODEL", "RESULT", "IN", "OUT", "TTFT ms", "TPOT ms", "E2E ms", "FINDINGS"}
	if withWait {
		rows.align, header = "llllrrrrrrll", slices.Insert(header, waitColumn, "WAIT ms")
	}
	if withText {
		header = append(header, "TEXT")
	}
	rows.add(header...)
	return rows
}

func requestCells(r *analyze.Request, withFile, withWait bool) []string {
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
	if withWait {
		cells = slices.Insert(cells, waitColumn, figure(r.Wait))
	}
	if r.Content != nil {
		cells = append(cells, printable.Quote(printable.Head(r.Text, 60)))
	}
	return cells
}
