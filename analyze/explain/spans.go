package explain

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// A span is a stretch of the run's clock, in seconds.
type span struct{ from, to float64 }

func (s span) length() float64 { return s.to - s.from }

func (s span) middle() float64 { return (s.from + s.to) / 2 }

func (s span) overlap(other span) float64 {
	return max(0, min(s.to, other.to)-max(s.from, other.from))
}

func (s span) union(other span) span { return span{min(s.from, other.from), max(s.to, other.to)} }

func (s span) widened(by float64) span { return span{s.from - by, s.to + by} }

func (s span) holds(t float64) bool { return s.from <= t && t <= s.to }

// A gauge tells how many of a set of spans hold at any time.
type gauge struct{ rises, falls []float64 }

func (g *gauge) add(s span) {
	g.rises = append(g.rises, s.from)
	g.falls = append(g.falls, s.to)
}

// finish must be called between the last add and the first question.
func (g *gauge) finish() {
	slices.Sort(g.rises)
	slices.Sort(g.falls)
}

func (g *gauge) at(t float64) int { return countUpTo(g.rises, t) - countUpTo(g.falls, t) }

func (g *gauge) risesWithin(s span) int { return countUpTo(g.rises, s.to) - countUpTo(g.rises, s.from) }

func (g *gauge) fallsWithin(s span) int { return countUpTo(g.falls, s.to) - countUpTo(g.falls, s.from) }

// levels yields the parts of a span in which the count does not change, with that count.
func (g *gauge) levels(within span) iter.Seq2[span, int] {
	return func(yield func(span, int) bool) {
		risen := countUpTo(g.rises, within.from)
		fallen := countUpTo(g.falls, within.from)
		for from := within.from; from < within.to; {
			to := min(within.to, timeAt(g.rises, risen), timeAt(g.falls, fallen))
			if !yield(span{from, to}, risen-fallen) {
				return
			}
			for timeAt(g.rises, risen) <= to {
				risen++
			}
			for timeAt(g.falls, fallen) <= to {
				fallen++
			}
			from = to
		}
	}
}

// peak returns the highest count within a span, and when it first came within a tenth of that.
func (g *gauge) peak(within span) (count int, reached float64) {
	for _, level := range g.levels(within) {
		count = max(count, level)
	}
	for part, level := range g.levels(within) {
		if 10*level >= 9*count {
			return count, part.from
		}
	}
	return count, within.from
}

// A profile holds the seconds that a gauge spent at each count.
type profile []float64

func (g *gauge) profile(within span) profile {
	var p profile
	for part, level := range g.levels(within) {
		for len(p) <= level {
			p = append(p, 0)
		}
		p[level] += part.length()
	}
	return p
}

func (p profile) mean() float64 {
	var seconds, weighted float64
	for level, spent := range p {
		seconds += spent
		weighted += spent * float64(level)
	}
	return weighted / max(seconds, math.SmallestNonzeroFloat64)
}

// quantile returns the count that the gauge did not exceed for a share of the time.
func (p profile) quantile(share float64) int {
	var total, seen float64
	for _, spent := range p {
		total += spent
	}
	for level, spent := range p {
		seen += spent
		if seen >= share*total {
			return level
		}
	}
	return 0
}

func countUpTo(sorted []float64, t float64) int {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i] > t })
}

func timeAt(sorted []float64, i int) float64 {
	if i >= len(sorted) {
		return math.Inf(1)
	}
	return sorted[i]
}

// stretches sorts hits by time and yields each group whose spans are no more than gap apart, with its span.
func stretches(hits []hit, gap float64) iter.Seq2[span, []hit] {
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.from, b.from) })
	return func(yield func(span, []hit) bool) {
		for rest := hits; len(rest) > 0; {
			whole := rest[0].span
			size := 1
			for size < len(rest) && rest[size].from <= whole.to+gap {
				whole = whole.union(rest[size].span)
				size++
			}
			if !yield(whole, rest[:size:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// arrivals returns those of the requests, which are in order of start, that started within a span.
func arrivals(requests []*request, within span) []*request {
	from := sort.Search(len(requests), func(i int) bool { return requests[i].start >= within.from })
	to := sort.Search(len(requests), func(i int) bool { return requests[i].start > within.to })
	return requests[from:max(from, to)]
}

// quantile returns the value of an item at a share of their order, or 0 if there are none.
func quantile[T any](items []T, share float64, value func(T) float64) float64 {
	if len(items) == 0 {
		return 0
	}
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1)+0.5)]
}

func median[T any](items []T, value func(T) float64) float64 { return quantile(items, 0.5, value) }

func itself(value float64) float64 { return value }

// those returns the items that pass a test, in a new slice.
func those[T any](items []T, passes func(T) bool) []T {
	var passed []T
	for _, item := range items {
		if passes(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

func countOf[T any](items []T, passes func(T) bool) int {
	count := 0
	for _, item := range items {
		if passes(item) {
			count++
		}
	}
	return count
}

// shareOf returns the share of the items that pass a test, or 0 if there are none.
func shareOf[T any](items []T, passes func(T) bool) float64 {
	return float64(countOf(items, passes)) / float64(max(len(items), 1))
}

// spread returns at most limit items, evenly spaced.
func spread[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	picked := make([]T, limit)
	for i := range picked {
		picked[i] = items[i*len(items)/limit]
	}
	return picked
}
