package run

import (
	"errors"
	"iter"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/table"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// openTable lets the Parquet that requests wrote be read like a tape.
func (s Source) openTable(file store.File) (iter.Seq2[any, error], error) {
	t, err := table.Open(file, file.Size())
	switch {
	case t == nil:
		return nil, err
	case s.NeedsBytes || len(s.Filter.Grep) > 0:
		return nil, errors.New("a table of requests has no bodies, which --grep and --definitions need; give the tapes instead")
	case (s.Analyze.Text || s.Filter.NeedsContent()) && !t.Has("text"):
		return nil, errors.New("this table of requests has no text; give the tapes, or write it again with --text")
	}
	return func(yield func(any, error) bool) {
		for row, err := range t.Rows() {
			if !yield(row, err) {
				return
			}
		}
	}, nil
}

// fromRow returns what the filter chooses of a row, and an exchange to stand for the one it was made from.
func (s Source) fromRow(row *table.Row) (a analysis, x *tape.Exchange) {
	x = &tape.Exchange{ID: row.Exchange}
	if row.StartUnixNS != nil {
		x.Start = time.Unix(0, *row.StartUnixNS)
	}
	for i := 0; s.Analyze.Evidence && i < len(row.Findings); i++ {
		row.Evidence = append(row.Evidence, analyze.Evidence{Check: row.Findings[i], Message: "the evidence is on the tape that this table was made from"})
	}
	if row.Dialect != "" {
		a.requests = s.Filter.Choose(x, []analyze.Request{row.Request})
	}
	if row.Losses > 0 && s.Filter.KeepsLoss(x) {
		a.losses = make([]tape.Loss, row.Losses)
		a.losses[0].Exchanges = &row.LostExchanges
	}
	return a, x
}
