package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
)

// Summary reads a whole source and writes its page. With text, the page has
// prompts, output and the messages that may quote them.
func Summary(ctx context.Context, w io.Writer, source run.Source, options report.Options, text bool) error {
	if !text {
		options.GroupBy = options.GroupBy.WithoutPrompts()
	}
	summarizer, source := report.NewSummarizer(options, source)
	// The requests that the filters leave out are evidence for the episodes.
	source.NeedsAll = true
	source.NeedsModels = true
	c := newCollector([]run.Source{source}, text)
	type kept struct {
		trace *trace
		facts explain.Facts
	}
	keep := func(g analyze.Generation) kept { return kept{c.traceIfListed(g), explain.Observe(g)} }
	var streams explain.Timeline
	for item, err := range run.Map(ctx, source, keep) {
		if err != nil {
			return err
		}
		if err := summarizer.Add(item.Item); err != nil {
			return err
		}
		c.add(run.Mapped[*trace]{Item: item.Item, Kept: item.Kept.trace}, 0)
		streams.Add(item.Item, item.Kept.facts)
	}
	summary := summarizer.Summary()
	p := page{Text: text, GroupBy: summary.GroupBy, Goodput: summary.Goodput, Server: summary.Server}
	p.Explanation = explanationOf(&streams, source.Suggester())
	p.Caching = cachingOf(&summary.Figures.Figures)
	p.Percentiles = percentileNames(options.Percentiles)
	p.Tool, p.Tools = toolsOf(summary, source.Definitions)
	p.Saturation = passage(summary.Saturation(), messageLength)
	for _, g := range summary.Groups {
		p.addGroup(groupData{Name: label(g.Name), Where: filterOf(g.Condition), ArrivalRate: g.ArrivalRate, Stage: g.Stage, Summaries: []figures{groupFigures(&g.Figures.Figures)}})
	}
	return p.write(w, []*collector{c}, &summary.Summary)
}
