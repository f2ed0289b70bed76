package run

import "github.com/tokentape/tokentape/analyze/query"

// maxHeld bounds the requests that wait to learn their model. Beyond it, they keep the name that was asked for.
const maxHeld = 20_000

// meetModels lets a request that got no answer be grouped with those that did. It has only the name that its
// client used, so it is held back until a reply to that name has shown what the server calls the model.
func meetModels[T any](items sequence[T]) sequence[T] {
	return func(yield func(Mapped[T], error) bool) {
		var outline *query.RunOutline
		var held []Mapped[T]
		release := func(isReady func(*Item) bool) bool {
			waiting := held[:0]
			for _, item := range held {
				if !isReady(&item.Item) {
					waiting = append(waiting, item)
				} else if !yield(item, nil) {
					return false
				}
			}
			held = waiting
			return true
		}
		hasModel := func(item *Item) bool { return outline.Models.Knows(item.Request) }
		always := func(*Item) bool { return true }

		for item, err := range items {
			if outline == nil {
				outline = new(query.RunOutline)
				if item.Outline != nil {
					outline = item.Outline
				}
			}
			item.Outline = outline
			isRequest := err == nil && item.Request != nil
			if isRequest && outline.Models.Learn(item.Request) && !release(hasModel) {
				return
			}
			if isRequest && item.Chosen && !hasModel(&item.Item) && len(held) < maxHeld {
				held = append(held, item)
			} else if !yield(item, err) || err != nil {
				return
			}
		}
		release(always)
	}
}
