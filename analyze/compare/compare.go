// Package compare tells how two sets of runs differ, and how sure that is.
// docs/comparing.md gives the method. It is shared between tokentape's folders and is not API.
package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/group"
	"github.com/tokentape/tokentape/analyze/run"
)

// confidence is that of every interval.
const confidence = 0.95

// Options adjust a comparison.
type Options struct {
	// Percentiles are compared beside the mean. The default is 50 and 99.
	Percentiles []float64
	GroupBy     group.By
	Gates       []Gate
}

// A Result is a whole comparison. All formats render this one value.
type Result struct {
	Version    int     `json:"version"`
	Confidence float64 `json:"confidence"`
	// RunsA and RunsB name the runs of each side.
	RunsA []string `json:"runs_a"`
	RunsB []string `json:"runs_b"`
	Comparison
	GroupBy []string `json:"group_by,omitzero"`
	Groups  []Group  `json:"groups,omitzero"`
	// Gates has an outcome for each gate, and another for each group that fails one.
	Gates []Outcome `json:"gates,omitzero"`
}

// A Comparison is of all requests, or of one group.
type Comparison struct {
	// With several runs, a summary's duration is the sum of theirs.
	A       analyze.Summary `json:"a"`
	B       analyze.Summary `json:"b"`
	Changes []Change        `json:"changes"`
	// Findings are those of either side, the most serious first.
	Findings []Finding `json:"findings"`
	// Warnings are sentences, which may hold text from the tapes.
	Warnings []string `json:"warnings"`
}

// A Group is the comparison of the requests that share a key.
type Group struct {
	group.Identity
	Comparison
}

// A Finding counts the requests of each side that failed a check.
type Finding struct {
	ID    string `json:"id"`
	Level string `json:"level"`
	A     int64  `json:"a"`
	B     int64  `json:"b"`
	// Status is Appeared, Went or Stayed.
	Status string `json:"status"`
}

// What can become of a finding.
const (
	Appeared = "appeared"
	Went     = "went"
	Stayed   = "stayed"
)

// Runs compares the runs of b with those of a. Each source is one run.
func Runs(ctx context.Context, a, b []run.Source, options Options) (*Result, error) {
	c := newComparer(options)
	result := &Result{Version: 1, Confidence: confidence, GroupBy: options.GroupBy.Names()}
	names := [...]*[]string{&result.RunsA, &result.RunsB}
	for side, sources := range [...][]run.Source{a, b} {
		for i, source := range sources {
			name := strings.Join(source.Paths, ", ")
			if err := c.read(ctx, source, side, i); err != nil {
				return nil, err
			}
			if len(c.all[side].runs) <= i {
				return nil, fmt.Errorf("%s: there are no requests to compare; check the path, and any filters and --skip", name)
			}
			*names[side] = append(*names[side], name)
		}
	}
	result.Comparison = c.compare(&c.all)
	for _, g := range c.groups.Sorted() {
		result.Groups = append(result.Groups, Group{g.Identity(), c.compare(&g.Value)})
	}
	for _, gate := range options.Gates {
		result.Gates = append(result.Gates, gate.judgeAll(result)...)
	}
	return result, nil
}

type comparer struct {
	figures     []figure
	percentiles []float64
	all         [2]side
	groups      group.Set[[2]side]
}

func newComparer(options Options) *comparer {
	c := &comparer{figures: figuresFor(options), groups: group.Set[[2]side]{By: options.GroupBy}}
	for _, f := range c.figures {
		if f.percent != nil && !slices.Contains(c.percentiles, *f.percent) {
			c.percentiles = append(c.percentiles, *f.percent)
		}
	}
	return c
}

func (c *comparer) read(ctx context.Context, source run.Source, side, run int) error {
	var start time.Time
	if c.groups.By.NeedsStart() {
		source.Start = &start
	}
	return source.Each(ctx, func(r *analyze.Request) error {
		if r.Dialect == analyze.UnknownDialect {
			c.all[side].pooled.Add(r)
			return nil
		}
		if c.all[side].add(r, run, maxSampleSize); c.groups.By == nil {
			return nil
		}
		g, err := c.groups.Of(r, start)
		if err == nil {
			g.Value[side].pooled.SampleLimit = c.groups.SampleLimit()
			g.Value[side].add(r, run, c.groups.SampleLimit())
		}
		return err
	}, c.all[side].pooled.AddLoss)
}

func (c *comparer) compare(sides *[2]side) Comparison {
	a, b := sides[0].finish(c.percentiles), sides[1].finish(c.percentiles)
	out := Comparison{A: a.summary, B: b.summary, Changes: []Change{}, Findings: []Finding{}}
	for _, f := range c.figures {
		if change := f.change(a, b); change.A != nil || change.B != nil {
			out.Changes = append(out.Changes, change)
		}
	}
	for _, check := range analyze.Checks() {
		f := Finding{check.ID, check.Level, out.A.Findings[check.ID], out.B.Findings[check.ID], Stayed}
		switch {
		case f.A+f.B == 0:
			continue
		case f.A == 0:
			f.Status = Appeared
		case f.B == 0:
			f.Status = Went
		}
		out.Findings = append(out.Findings, f)
	}
	out.Warnings = warnings(a, b, out.Changes)
	return out
}

// Change returns the change in the figure of that name, or nil if neither side has it.
func (c *Comparison) Change(name string) *Change {
	if i := slices.IndexFunc(c.Changes, func(change Change) bool { return change.Name == name }); i >= 0 {
		return &c.Changes[i]
	}
	return nil
}
