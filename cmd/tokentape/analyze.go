package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/report/html"
)

func analyzeCommand() *cobra.Command {
	var in analysing
	var out output
	var text bool
	format := "text"
	cmd := &cobra.Command{
		Use:   "analyze PATH...",
		Short: "Summarise latency, throughput and findings",
		Example: `  tokentape analyze tapes
  tokentape analyze run.parquet --format json
  tokentape analyze tapes --format html -o report.html`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return in.status(out.write(func(w io.Writer) error {
				if format == "html" {
					return html.Summary(cmd.Context(), w, in.source(paths), text)
				}
				summary, err := report.Summarize(cmd.Context(), in.source(paths))
				if err != nil {
					return err
				}
				if format == "json" {
					return report.JSON(w, summary)
				}
				summary.WriteText(w, out.style())
				return nil
			}))
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the summary", "text", "json", "html")
	addReportTextFlag(cmd, &text)
	in.addFlags(cmd)
	out.addFlags(cmd)
	return cmd
}
