package report

import (
	"context"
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
	source.NeedsConversations = true
	encoder := newEncoder(w)
	for r, err := range run.Requests(ctx, source) {
		if err != nil {
			return err
		}
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// RequestsTable writes one row per request, in one of the table package's formats.
func RequestsTable(ctx context.Context, w io.Writer, source run.Source, format string) error {
	source.NeedsConversations = true
	writer := tables.NewWriter(w, format, source.Analyze.Text)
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
			withFile := len(source.Paths) > 1 || r.File != source.Paths[0] && len(r.Exchange) < uniqueIDLength
			rows.add(requestCells(r, withFile, withWait)...)
		}
		rows.write(w)
		held = held[:0]
	}
	defer flush()
	for r, err := range run.Requests(ctx, source) {
		if err != nil {
			return err
		}
		held = append(held, r)
		if len(held) == linesAlignedAtOnce {
			flush()
		}
	}
	return nil
}

// uniqueIDLength is that of the recorder's ids. Shorter ones mean little without their file.
const uniqueIDLength = 21

const waitColumn = 7

func requestsHeader(withWait, withText bool) table {
	rows := table{align: "llllrrrrrll"}
	header := []string{"EXCHANGE", "DIALECT", "MODEL", "RESULT", "IN", "OUT", "TTFT ms", "TPOT ms", "E2E ms", "FINDINGS"}
	if withWait {
		rows.align = "llllrrrrrrll"
		header = slices.Insert(header, waitColumn, "WAIT ms")
	}
	if withText {
		header = append(header, "TEXT")
	}
	rows.add(header...)
	return rows
}

func requestCells(r *analyze.Request, withFile, withWait bool) []string {
	name := r.Name()
	if withFile {
		name = r.File + " " + name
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
