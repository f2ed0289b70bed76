package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/report"
)

func requestsCommand() *cobra.Command {
	var in analysing
	var out output
	format := "text"
	cmd := &cobra.Command{
		Use:   "requests PATH...",
		Short: "List each request with its metrics",
		Example: `  tokentape requests tapes
  tokentape requests tapes --format jsonl --text`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			return in.status(out.write(func(w io.Writer) error {
				if format == "jsonl" {
					return report.RequestsJSONL(cmd.Context(), w, in.source(paths))
				}
				return report.RequestsText(cmd.Context(), w, in.source(paths))
			}))
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the rows", "text", "jsonl")
	cmd.Flags().BoolVar(&in.options.Text, "text", false, "include each reply's text, reasoning, tool calls and tensors")
	in.addFlags(cmd)
	in.sharding.addFlags(cmd)
	out.addFlags(cmd)
	return cmd
}
