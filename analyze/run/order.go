package run

import (
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/printable"
)

// applyOrder sorts the requests and stops at the limit. With a limit it holds no more requests than that.
func applyOrder[T any](items sequence[T], s Source) sequence[T] {
	if len(s.Order) == 0 {
		return applyLimit(items, s.Limit)
	}
	return func(yield func(Mapped[T], error) bool) {
		best := ranking[T]{source: &s}
		for item, err := range items {
			if err == nil && item.Request != nil {
				best.add(item)
			} else if !yield(item, err) || err != nil {
				return
			}
		}
		for _, item := range best.sorted() {
			if !yield(item.Mapped, nil) {
				return
			}
		}
		best.noteHidden()
	}
}

func applyLimit[T any](items sequence[T], limit int) sequence[T] {
	if limit == 0 {
		return items
	}
	return func(yield func(Mapped[T], error) bool) {
		requests := 0
		for item, err := range items {
			if item.Request != nil {
				requests++
			}
			if !yield(item, err) || requests == limit {
				return
			}
		}
	}
}

// A ranking keeps the first requests by a source's order. Once it has as many
// as the limit it is a heap, with the one to be dropped next at the top.
type ranking[T any] struct {
	source *Source
	kept   []ranked[T]
	added  int
	// hidden counts the dropped requests that went badly, and so have no value to be sorted by.
	hidden int
}

type ranked[T any] struct {
	Mapped[T]
	key      []any
	position int
}

func (r *ranking[T]) compare(a, b ranked[T]) int {
	if order := r.source.Order.Compare(a.key, b.key); order != 0 {
		return order
	}
	return a.position - b.position
}

func (r *ranking[T]) add(item Mapped[T]) {
	next := ranked[T]{item, r.source.Order.Key(item.Request), r.added}
	r.added++
	limit := r.source.Limit
	if limit == 0 || len(r.kept) < limit {
		r.kept = append(r.kept, next)
		if len(r.kept) == limit {
			slices.Reverse(r.sorted()) // a list from last to first is a heap
		}
		return
	}
	if r.compare(next, r.kept[0]) < 0 {
		next, r.kept[0] = r.kept[0], next
		r.sinkTop()
	}
	if next.key[0] == nil && next.Request.WentBadly() {
		r.hidden++
	}
}

func (r *ranking[T]) sinkTop() {
	for parent := 0; ; {
		last := parent
		for _, child := range [...]int{2*parent + 1, 2*parent + 2} {
			if child < len(r.kept) && r.compare(r.kept[child], r.kept[last]) > 0 {
				last = child
			}
		}
		if last == parent {
			return
		}
		r.kept[parent], r.kept[last] = r.kept[last], r.kept[parent]
		parent = last
	}
}

func (r *ranking[T]) sorted() []ranked[T] {
	slices.SortFunc(r.kept, r.compare)
	return r.kept
}

// noteHidden keeps a list of the slowest from passing for a list of the worst.
func (r *ranking[T]) noteHidden() {
	if notify := r.source.Input.Notify; r.hidden > 0 && notify != nil {
		notify(input.Notice{Text: fmt.Sprintf("not listed for lack of %s: %s that failed or got cancelled; see them with --where 'result!=ok'",
			r.source.Order.Fields()[0].Name, printable.Count(r.hidden, "request"))})
	}
}
