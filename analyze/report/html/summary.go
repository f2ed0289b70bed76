package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
)

// Summary reads a whole source and writes its page. With text, the page has
// prompts, output and the messages that may quote them.
func Summary(ctx context.Context, w io.Writer, source run.Source, text bool) error {
	sources := []run.Source{source}
	collectors := []*collector{collect(sources, text)}
	summary, err := report.Summarize(ctx, sources[0], report.Options{})
	if err != nil {
		return err
	}
	p := page{Text: text}
	return p.write(w, collectors, &summary.Summary)
}
