package framing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// ExcerptLabel holds the gaps where a paste left something out, joined by commas. A gap is the number
// of events, SSE comments included, that come before the place. As a label they outlast conversion to a tape.
const ExcerptLabel = "tokentape.excerpt"

// MarkExcerpt records the gaps on x. Nobody saw its response whole, so it no longer counts as complete.
func MarkExcerpt(x *tape.Exchange, gaps []int) {
	var numbers []string
	for _, gap := range slices.Compact(slices.Sorted(slices.Values(gaps))) {
		numbers = append(numbers, strconv.Itoa(gap))
	}
	if x.Request.Labels == nil {
		x.Request.Labels = map[string]string{}
	}
	x.Request.Labels[ExcerptLabel] = strings.Join(numbers, ",")
	if x.End.Outcome == tape.Complete {
		x.End.Outcome = tape.Interrupted
		x.End.Error = "only an excerpt was pasted"
	}
}

// ExcerptGaps returns the gaps of x in rising order, or nil if it is no excerpt.
func ExcerptGaps(x *tape.Exchange) []int {
	label := x.Request.Labels[ExcerptLabel]
	if label == "" {
		return nil
	}
	var gaps []int
	for number := range strings.SplitSeq(label, ",") {
		gap, err := strconv.Atoi(number)
		if err == nil && gap >= 0 {
			gaps = append(gaps, gap)
		}
	}
	slices.Sort(gaps)
	return gaps
}

// HasDots reports whether text has the ellipsis with which people shorten a string.
func HasDots(text string) bool { return strings.Contains(text, "...") || strings.Contains(text, "…") }
