package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
)

// Summary reads a whole source and writes its page.
func Summary(ctx context.Context, w io.Writer, source run.Source, text bool) error {
	collector := Collect(&source, text)
	summary, err := report.Summarize(ctx, source)
	if err != nil {
		return err
	}
	return Write(w, summary, collector)
}
