package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/table"
)

func requestsCommand() *cobra.Command {
	var in analysing
	var out output
	format := "text"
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
			if (format == table.Parquet || format == table.Arrow) && out.isStdout() && term.IsTerminal(int(os.Stdout.Fd())) {
				return fmt.Errorf("a terminal cannot show %s; pass -o FILE", format)
			}
			return in.status(untilInterrupted(cmd.Context(), out, func(ctx context.Context) error {
				return out.write(func(w io.Writer) error {
					switch format {
					case "text":
						return report.RequestsText(ctx, w, in.source(paths))
					case "jsonl":
						return report.RequestsJSONL(ctx, w, in.source(paths))
					default:
						return report.RequestsTable(ctx, w, in.source(paths), format)
					}
				})
			}))
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the rows", "text", "jsonl", table.CSV, table.Parquet, table.Arrow)
	cmd.Flags().BoolVar(&in.options.Text, "text", false, "include each reply's text, reasoning, tool calls and tensors")
	in.addFlags(cmd)
	in.addSkipFlag(cmd)
	in.sharding.addFlags(cmd)
	out.addFlags(cmd)
	return cmd
}
