package run

import (
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/table"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// openTable lets the Parquet that "tokentape requests" wrote be read like a tape.
func (w *worker[T]) openTable(file store.File) (iter.Seq2[[]Mapped[T], error], error) {
	s := &w.source
	t, err := table.Open(file, file.Size())
	switch {
	case t == nil:
		return nil, err
	case s.NeedsBytes || len(s.Filter.Grep) > 0 || len(s.Definitions.Tools) > 0:
		return nil, errors.New("a table of requests has no bodies, which --grep, --definitions and --hops need; give the tapes instead")
	case (s.Analyze.Text || s.Filter.NeedsContent()) && !t.Has("text"):
		return nil, errors.New("this table of requests has no text; give the tapes, or write it again with --text")
	}
	return func(yield func([]Mapped[T], error) bool) {
		withoutEvents := w.analyzer.Generations(&tape.Exchange{})[0]
		for row, err := range t.Rows() {
			var items []Mapped[T]
			if err == nil {
				items = w.itemsOfRow(row, withoutEvents)
			}
			if !yield(items, err) {
				return
			}
		}
	}, nil
}

func (w *worker[T]) itemsOfRow(row *table.Row, g analyze.Generation) []Mapped[T] {
	// This stands in for the exchange that the row was made from, so that the filter can judge it.
	x := &tape.Exchange{ID: row.Exchange}
	if row.StartUnixNS != nil {
		x.Start = time.Unix(0, *row.StartUnixNS)
	}
	if w.source.Analyze.Evidence {
		for _, id := range row.Findings {
			row.Evidence = append(row.Evidence, analyze.Evidence{Check: id, Message: "the evidence is on the tape that this table was made from"})
		}
	}
	var items []Mapped[T]
	if row.HasRequest() {
		g.Request = &row.Request
		if len(w.source.Paths) > 1 {
			nameAmongFiles(g.Request)
		}
		if item, isNeeded := w.itemOf(g, query.NewCandidate(x)); isNeeded {
			items = append(items, item)
		}
	}
	if row.Losses > 0 {
		losses := make([]tape.Loss, row.Losses)
		losses[0].Exchanges = &row.LostExchanges
		items = w.appendLosses(items, losses, w.source.Filter.KeepsLoss(x))
	}
	return items
}

// nameAmongFiles keeps the conversations of tables apart, if each was made from one file with short ids.
func nameAmongFiles(r *analyze.Request) {
	for _, name := range [...]*string{r.Conversation, r.Continues} {
		if name != nil && !strings.Contains(*name, ":") {
			*name = conversation.NameAmongFiles(*name, r.File)
		}
	}
}

// skipTable passes over a table of requests, whose rows were linked when it was written.
func skipTable(file store.File) (iter.Seq2[int, error], error) {
	t, err := table.Open(file, file.Size())
	if t == nil {
		return nil, err
	}
	return func(func(int, error) bool) {}, nil
}
