package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/run"
)

type comparison struct {
	Confidence float64           `json:"confidence"`
	Alerts     []string          `json:"alerts"`
	Changes    []compare.Change  `json:"changes"`
	Findings   []compare.Finding `json:"findings"`
	Warnings   []string          `json:"warnings"`
	Gates      []compare.Outcome `json:"gates,omitempty"`
}

// Comparison compares the runs of b with those of a, and writes a page that overlays them.
func Comparison(ctx context.Context, w io.Writer, a, b []run.Source, options compare.Options, text bool) (*compare.Result, error) {
	if !text {
		options.GroupBy = options.GroupBy.WithoutPrompts()
	}
	comparer := compare.New(options)
	var collectors []*collector
	for side, sources := range [...][]run.Source{a, b} {
		c := newCollector(sources, text)
		collectors = append(collectors, c)
		for i, source := range sources {
			if err := c.readRun(ctx, comparer, compare.Side(side), source, i); err != nil {
				return nil, err
			}
		}
	}
	result := comparer.Result()
	p := page{Text: text, GroupBy: result.GroupBy, Comparison: &comparison{result.Confidence, result.Alerts, result.Changes, result.Findings, []string{}, result.Gates}}
	p.Percentiles = percentileNames(options.Percentiles)
	for _, warning := range result.Warnings {
		p.Comparison.Warnings = append(p.Comparison.Warnings, passage(warning, textLength))
	}
	for _, g := range result.Groups {
		verdicts := map[string]compare.Verdict{}
		for _, c := range g.Changes {
			if c.Verdict == compare.Better || c.Verdict == compare.Worse {
				verdicts[c.Name] = c.Verdict
			}
		}
		p.addGroup(groupData{Name: label(g.Name), Where: filterOf(g.Condition), Summaries: []figures{figuresOf(&g.A), figuresOf(&g.B)}, Verdicts: verdicts})
	}
	return result, p.write(w, collectors, &result.A, &result.B)
}

// readRun gives each item of one run to both the comparer and the collector.
func (c *collector) readRun(ctx context.Context, comparer *compare.Comparer, side compare.Side, source run.Source, position int) error {
	source = comparer.BeginRun(side, source)
	source.NeedsModels = true
	c.describeSource(source)
	for item, err := range run.Map(ctx, source, c.traceIfListed) {
		if err != nil {
			return err
		}
		if err := comparer.Add(item.Item); err != nil {
			return err
		}
		c.add(item, position)
	}
	return comparer.EndRun()
}
