package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/table"
)

func requestsCommand() *cobra.Command {
	var in analysing
	var out output
	format, tool := "text", definitions.Own
	cmd := &cobra.Command{
		Use:   "requests PATH...",
		Short: "List each request with its metrics",
		Long: `List each request with its metrics.

The format defaults from the extension of -o. Parquet and Arrow (an IPC stream)
also hold each request's gaps, and analyze and compare read that Parquet as they
would the tapes.`,
		Example: `  tokentape requests tapes --where 'ttft_ms>5000' --since 24h
  tokentape requests tapes --format jsonl --text
  tokentape requests tapes -o requests.parquet`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			formatFromExtension(cmd, out)
			if (format == table.Parquet || format == table.Arrow) && out.onTerminal() {
				return fmt.Errorf("a terminal cannot show %s; pass -o FILE", format)
			}
			in.definitions, _ = definitions.Parse(tool) // the flag allows only known names
			source := in.source(paths)
			return in.status(out.write(func(w io.Writer) error {
				switch format {
				case "text":
					return report.RequestsText(cmd.Context(), w, source)
				case "jsonl":
					return report.RequestsJSONL(cmd.Context(), w, source)
				default:
					return report.RequestsTable(cmd.Context(), w, source, format)
				}
			}))
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the rows", "text", "jsonl", table.CSV, table.Parquet, table.Arrow)
	cmd.Flags().BoolVar(&in.options.Text, "text", false, "include each reply's text, reasoning, tool calls and tensors")
	addChoiceFlag(cmd, &tool, "definitions", "measure as this tool does", append([]string{definitions.Own}, definitions.Names()...)...)
	in.addFlags(cmd)
	in.addSkipFlag(cmd)
	in.sharding.addFlags(cmd)
	out.addFlags(cmd)
	return cmd
}
