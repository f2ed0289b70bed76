package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
)

func analyzeCommand() *cobra.Command {
	var in analysing
	var out output
	format := "text"
	cmd := &cobra.Command{
		Use:   "analyze PATH...",
		Short: "Summarise latency, throughput and findings",
		Example: `  tokentape analyze tapes
  tokentape analyze run.parquet --format json`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return in.status(out.write(func(w io.Writer) error {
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
	addChoiceFlag(cmd, &format, "format", "how to write the summary", "text", "json")
	in.addFlags(cmd)
	out.addFlags(cmd)
	return cmd
}
