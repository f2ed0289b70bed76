package main

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/report/html"
	"github.com/tokentape/tokentape/analyze/run"
)

var errPageOnTerminal = errors.New("a terminal cannot show the HTML report; pass -o report.html")

func addReportTextFlag(cmd *cobra.Command, text *bool) {
	cmd.Flags().BoolVar(text, "text", false, "put prompts and output in the html report")
}

// writeDemoReport writes the report beside the tape.
func writeDemoReport(ctx context.Context, dir string, source run.Source) (path string, err error) {
	out := output{path: filepath.Join(dir, "report.html"), force: true}
	return out.path, out.write(func(w io.Writer) error { return html.Summary(ctx, w, source, report.Options{}, true) })
}
