package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
)

// Summary reads a whole source and writes its page. With text, the page has
// prompts, output and the messages that may quote them.
func Summary(ctx context.Context, w io.Writer, source run.Source, options report.Options, text bool) error {
	sources := []run.Source{source}
	collectors := []*collector{collect(sources, text)}
	summary, err := report.Summarize(ctx, sources[0], options)
	if err != nil {
		return err
	}
	p := page{Text: text, GroupBy: summary.GroupBy, Goodput: summary.Goodput, Server: summary.Server}
	for _, g := range summary.Groups {
		p.addGroup(groupData{Name: label(g.Name), Summaries: []figures{figuresOf(&g.Summary)}})
	}
	return p.write(w, collectors, &summary.Summary)
}
