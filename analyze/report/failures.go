package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// Failures are a run's failed requests by cause, each with an example.
type Failures []*Failure

// A Failure is the requests that failed for one cause.
type Failure struct {
	analyze.Failure
	first *analyze.Request
}

// add keeps the commonest cause first.
func (all *Failures) add(r *analyze.Request) {
	cause := r.FailureCause()
	i := slices.IndexFunc(*all, func(f *Failure) bool { return f.Cause == cause })
	if i < 0 {
		*all = append(*all, &Failure{analyze.Failure{Cause: cause, Count: 1}, r})
		return
	}
	(*all)[i].Count++
	if i > 0 && (*all)[i].Count > (*all)[i-1].Count {
		slices.SortStableFunc(*all, func(a, b *Failure) int { return cmp.Compare(b.Count, a.Count) })
	}
}

func (all Failures) counts() (counts []analyze.Failure) {
	for _, f := range all {
		counts = append(counts, f.Failure)
	}
	return counts
}

func totalFailed(all []analyze.Failure) (count int64) {
	for _, f := range all {
		count += f.Count
	}
	return count
}

// failuresLine names the commonest causes, as in "HTTP 502 Bad Gateway for 190, truncated-stream for 10".
func failuresLine(all []analyze.Failure) string {
	const shown = 5
	var parts []string
	for _, f := range all[:min(len(all), shown)] {
		parts = append(parts, f.Cause+" for "+printable.Number(f.Count))
	}
	if len(all) > shown {
		parts = append(parts, "other causes for "+printable.Number(totalFailed(all[shown:])))
	}
	return strings.Join(parts, ", ")
}

// writeText shows each cause with its first request. Those that are findings are shown as such.
func (all Failures) writeText(w io.Writer, style Style, suggest run.Suggester) {
	for _, f := range all {
		if slices.Contains(f.first.Findings, f.Cause) {
			continue
		}
		fmt.Fprintf(w, "%s (%s)\n\n", style.level("error", "failed: "+f.Cause), printable.Count(f.Count, "request"))
		fmt.Fprintf(w, "  %s\n", style.bold(suggest.Show(f.first)))
		if f.first.Error != nil {
			writeWrapped(w, "    ", 4, printable.Line(printable.Head(*f.first.Error, 300)))
		}
		fmt.Fprintln(w)
	}
}
