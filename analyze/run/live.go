package run

import (
	"context"
	"errors"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/input"
)

// Live returns the part of the pipeline that needs no other request, for exchanges that are handed to it as they happen.
// The function is for one goroutine. It returns the requests that the filter leaves out too, with Chosen false.
func Live[T any](ctx context.Context, s Source, keep func(analyze.Generation) T) (func(input.Entry) []Mapped[T], error) {
	if _, err := analyze.New(s.Analyze); err != nil {
		return nil, err
	}
	s = s.withNamedFields()
	switch {
	case s.NeedsConversations:
		return nil, errors.New("conversations and cache breaks need the whole run; use tokentape requests or analyze for those")
	case s.NeedsOutline:
		return nil, errors.New("groups by stages or elapsed time need the whole run; use tokentape analyze for those")
	}
	s.NeedsAll = true
	w := newWorker(ctx, s, keep)
	return func(e input.Entry) []Mapped[T] {
		items := w.itemsOf(e)
		for i := range items {
			if items[i].Request != nil {
				s.dropUnwantedContent(&items[i].Item)
			}
		}
		return items
	}, nil
}
