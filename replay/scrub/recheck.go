package scrub

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Report tells how the findings of scrubbed exchanges differ from the originals'.
type Report struct {
	exchanges int
	// changes are by description, such as "lost-spaces is gone from".
	changes map[string]*affected
}

type affected struct {
	count   int
	firstID string
}

// Copy scrubs each exchange, checks it again, and passes it to write.
func (s *Scrubber) Copy(exchanges iter.Seq2[*tape.Exchange, error], options analyze.Options, write func(*tape.Exchange) error) (*Report, error) {
	analyzer, err := analyze.New(options)
	if err != nil {
		return nil, err
	}
	report := &Report{changes: map[string]*affected{}}
	for x, err := range exchanges {
		if err != nil {
			return nil, err
		}
		before := analyzer.Generations(x)
		scrubbed := s.Exchange(x, before)
		report.add(x.ID, before, analyzer.Generations(scrubbed))
		if err := write(scrubbed); err != nil {
			return nil, err
		}
	}
	return report, nil
}

func (r *Report) add(id string, before, after []analyze.Generation) {
	r.exchanges++
	for _, change := range changesBetween(before, after) {
		if r.changes[change] == nil {
			r.changes[change] = &affected{firstID: id}
		}
		r.changes[change].count++
	}
}

func changesBetween(before, after []analyze.Generation) (changes []string) {
	if len(before) != len(after) {
		return []string{"the number of requests differs in"}
	}
	for i := range before {
		was, is := before[i].Request, after[i].Request
		if was.Result != is.Result {
			changes = append(changes, fmt.Sprintf("the result went from %s to %s in", was.Result, is.Result))
		}
		for _, finding := range was.Findings {
			if !slices.Contains(is.Findings, finding) {
				changes = append(changes, finding+" is gone from")
			}
		}
		for _, finding := range is.Findings {
			if !slices.Contains(was.Findings, finding) {
				changes = append(changes, finding+" is new in")
			}
		}
	}
	slices.Sort(changes)
	return slices.Compact(changes)
}

// Lines returns the report as text.
func (r *Report) Lines() []string {
	count := printable.Count(r.exchanges, "exchange")
	if len(r.changes) == 0 {
		return []string{"Scrubbed " + count + "; every result and finding is as it was."}
	}
	lines := []string{"Scrubbed " + count + "; some findings changed:"}
	for _, change := range slices.Sorted(maps.Keys(r.changes)) {
		a := r.changes[change]
		where := "exchange " + printable.Line(a.firstID)
		if a.count > 1 {
			where = fmt.Sprintf("%s, the first of them %s", printable.Count(a.count, "exchange"), printable.Line(a.firstID))
		}
		lines = append(lines, "  "+change+" "+where)
	}
	return lines
}
