// Package excerpt records on an exchange where a paste left something out.
//
// A gap is the number of events, SSE comments included, that come before the
// place. Gaps are kept in a label, so they outlast conversion to a tape.
package excerpt

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// Label is the label that holds the gaps, joined by commas.
const Label = "tokentape.excerpt"

// Mark records the gaps on x. Nobody saw its response whole, so it no longer counts as complete.
func Mark(x *tape.Exchange, gaps []int) {
	var numbers []string
	for _, gap := range slices.Compact(slices.Sorted(slices.Values(gaps))) {
		numbers = append(numbers, strconv.Itoa(gap))
	}
	if x.Request.Labels == nil {
		x.Request.Labels = map[string]string{}
	}
	x.Request.Labels[Label] = strings.Join(numbers, ",")
	if x.End.Outcome == tape.Complete {
		x.End.Outcome = tape.Interrupted
		x.End.Error = "only an excerpt was pasted"
	}
}

// Gaps returns the gaps of x in rising order, or nil if it is no excerpt.
func Gaps(x *tape.Exchange) []int {
	label := x.Request.Labels[Label]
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
