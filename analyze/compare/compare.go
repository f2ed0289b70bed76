// Package compare tells how two sets of runs differ, and how sure that is.
// docs/comparing.md gives the method. It is shared between tokentape's folders and is not API.
package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
)

// confidence is that of every interval.
const confidence = 0.95

// Options adjust a comparison.
type Options struct {
	// Percentiles are compared beside the mean. The default is 50 and 99.
	Percentiles []float64
	GroupBy     query.GroupBy
	Gates       []Gate
	// Parts narrow the runs of A and of B.
	Parts [2]query.Selection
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

	// Suggester is for the last run of B.
	Suggester run.Suggester `json:"-"`
}

// A Comparison is of all requests, or of one group.
type Comparison struct {
	// With several runs, a summary's duration is the sum of theirs.
	A analyze.Summary `json:"a"`
	B analyze.Summary `json:"b"`
	// Alerts are sentences that name a rise in failed or cancelled requests. They come before all else.
	Alerts  []string `json:"alerts"`
	Changes []Change `json:"changes"`
	// Findings are those of either side, the most serious first.
	Findings []Finding `json:"findings"`
	// Warnings are sentences, which may hold text from the tapes.
	Warnings []string `json:"warnings"`
}

// A Group is the comparison of the requests that share a key.
type Group struct {
	query.Identity
	// Condition picks the group's requests with --where. It is "" if none can.
	Condition string `json:"-"`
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
	c := New(options)
	for side, sources := range [...][]run.Source{a, b} {
		for _, source := range sources {
			if err := c.readRun(ctx, Side(side), source); err != nil {
				return nil, err
			}
		}
	}
	return c.Result(), nil
}

func (c *Comparer) readRun(ctx context.Context, side Side, source run.Source) error {
	for item, err := range run.Items(ctx, c.BeginRun(side, source)) {
		if err != nil {
			return err
		}
		if err := c.Add(item); err != nil {
			return err
		}
	}
	return c.EndRun()
}

// A Side is 0 for A, and 1 for B.
type Side int

// A Comparer builds a Result from the items of one run after another, for a consumer that wants more of them besides.
type Comparer struct {
	gates       []Gate
	parts       [2]query.Selection
	figures     []figure
	percentiles []float64

	all      [2]side
	groups   query.Groups[[2]side]
	runNames [2][]string
	// current is the side whose last run is being read.
	current   Side
	suggester run.Suggester
}

// New returns a Comparer that has no runs yet.
func New(options Options) *Comparer {
	c := &Comparer{gates: options.Gates, parts: options.Parts, figures: figuresFor(options)}
	c.groups.By = options.GroupBy
	for _, f := range c.figures {
		if f.percent != nil && !slices.Contains(c.percentiles, *f.percent) {
			c.percentiles = append(c.percentiles, *f.percent)
		}
	}
	return c
}

// BeginRun starts another run of a side. It returns the source as it must be read.
func (c *Comparer) BeginRun(side Side, source run.Source) run.Source {
	c.current = side
	name := strings.Join(source.Paths, ", ")
	if part := c.parts[side]; part.Name != "" {
		name += " (" + part.Name + ")"
		source.Filter = part.Narrow(source.Filter)
	}
	c.runNames[side] = append(c.runNames[side], name)
	c.suggester = source.Suggester()
	return source.GroupedBy(c.groups.By)
}

// Add takes in an item of the current run. It fails if there get to be too many groups.
func (c *Comparer) Add(item run.Item) error {
	all := &c.all[c.current]
	for _, loss := range item.Losses {
		all.pooled.AddLoss(loss)
	}
	if item.SummaryOnly != nil {
		all.addStated(item.SummaryOnly)
	}
	r := item.Request
	if r == nil {
		return nil
	}
	if r.Dialect == analyze.UnknownDialect {
		all.pooled.Add(r)
		return nil
	}
	position := len(c.runNames[c.current]) - 1
	all.add(r, position, maxSampleSize)
	if c.groups.By == nil {
		return nil
	}
	g, err := c.groups.Of(r, item.Outline)
	if err != nil {
		return err
	}
	group := &g.Value[c.current]
	group.pooled.SampleLimit = c.groups.SampleLimit()
	group.add(r, position, c.groups.SampleLimit())
	return nil
}

// EndRun fails if the current run had no requests.
func (c *Comparer) EndRun() error {
	names := c.runNames[c.current]
	if side := &c.all[c.current]; side.isStated() {
		return side.checkStated(names)
	}
	if len(c.all[c.current].runs) < len(names) {
		return fmt.Errorf("%s: there are no requests to compare; check the path, and any filters and --skip", names[len(names)-1])
	}
	return nil
}

// Result compares the sides. It may be called only once.
func (c *Comparer) Result() *Result {
	result := &Result{
		Version:    1,
		Confidence: confidence,
		RunsA:      c.runNames[0],
		RunsB:      c.runNames[1],
		Suggester:  c.suggester,
		Comparison: c.compare(&c.all),
		GroupBy:    c.groups.By.Names(),
	}
	for _, g := range c.groups.Sorted() {
		result.Groups = append(result.Groups, Group{g.Identity(), g.Condition(), c.compare(&g.Value)})
	}
	for _, gate := range c.gates {
		result.Gates = append(result.Gates, gate.judgeAll(result)...)
	}
	return result
}

func (c *Comparer) compare(sides *[2]side) Comparison {
	a, b := sides[0].finish(c.percentiles), sides[1].finish(c.percentiles)
	out := Comparison{A: a.summary, B: b.summary, Alerts: alerts(a, b), Changes: []Change{}, Findings: []Finding{}}
	for _, f := range c.figures {
		change := f.change(a, b)
		if f.metric != nil && change.Verdict == Better && len(out.Alerts) > 0 {
			change.Verdict = Unproven
			change.Caveat = "lower, but fewer requests finished"
		}
		if change.A != nil || change.B != nil {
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
	a.survivals, b.survivals = survivals{}, survivals{} // groups would hold them all otherwise
	return out
}

// Change returns the change in the figure of that name, or nil if neither side has it.
func (c *Comparison) Change(name string) *Change {
	if i := slices.IndexFunc(c.Changes, func(change Change) bool { return change.Name == name }); i >= 0 {
		return &c.Changes[i]
	}
	return nil
}
