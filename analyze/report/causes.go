package report

import (
	"cmp"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/check"
)

// A causeTally counts requests by finding, and by the cause that the finding had in each.
// It gives check, analyze and show one order for their text.
type causeTally map[causeLink]int64

// In a causeLink, a finding that stands alone is its own cause.
type causeLink struct{ cause, finding string }

// A cause is a finding that stood alone, with those that followed from it.
type cause struct {
	countedCheck
	consequences []countedCheck
}

type countedCheck struct {
	analyze.Check
	requests int64
}

// add takes the findings of one request.
func (t causeTally) add(findings []string) {
	for _, id := range findings {
		t[causeLink{check.CauseOf(id, findings), id}]++
	}
}

// causes returns the errors and warnings apart from the notes. A warning that led to an error ranks as one.
func (t causeTally) causes() (faults, notes []cause) {
	checks := analyze.Checks()
	for _, root := range checks {
		c := cause{countedCheck: countedCheck{root, t[causeLink{root.ID, root.ID}]}}
		if c.requests == 0 {
			continue
		}
		for _, other := range checks {
			requests := t[causeLink{root.ID, other.ID}]
			if requests > 0 && other.ID != root.ID {
				c.consequences = append(c.consequences, countedCheck{other, requests})
			}
		}
		if c.Level == noteLevel {
			notes = append(notes, c)
		} else {
			faults = append(faults, c)
		}
	}
	slices.SortStableFunc(faults, func(a, b cause) int { return cmp.Compare(a.rank(), b.rank()) })
	return faults, notes
}

// rank is the place in Levels of the most serious of the cause and its consequences.
func (c cause) rank() int {
	rank := slices.Index(Levels, c.Level)
	for _, consequence := range c.consequences {
		rank = min(rank, slices.Index(Levels, consequence.Level))
	}
	return rank
}

const noteLevel = string(check.Note)

// title names a check in the colour of its level.
func (s Style) title(c analyze.Check) string { return s.level(c.Level, c.Level+" "+c.ID) }
