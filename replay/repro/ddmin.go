package repro

import "slices"

// minimize returns a subset of items on which fails still holds, and from which
// no one item can be taken. It drops runs of items, halving their length.
func minimize[T any](items []T, fails func(kept []T) bool) []T {
	for size := len(items); size > 0 && len(items) > 0; {
		dropped := false
		// From the end, so that what is left is the first place that fails.
		for end := len(items); end > 0; end -= size {
			if kept := slices.Concat(items[:max(end-size, 0)], items[end:]); fails(kept) {
				items, dropped = kept, true
			}
		}
		switch {
		case size > 1:
			size = (min(size, len(items)) + 1) / 2
		case !dropped:
			return items
		}
	}
	return items
}
