package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/table"
)

type listing struct {
	in           analysing
	out          output
	format, tool string
	order        query.Order
	limit        int
	columns      []query.Field
}

func requestsCommand() *cobra.Command {
	l := listing{format: "text", tool: definitions.Own}
	cmd := &cobra.Command{
		Use:   "requests PATH...",
		Short: "List each request with its metrics",
		Long: `List each request with its metrics.

The format defaults from the extension of -o. Parquet and Arrow (an IPC stream)
also hold each request's gaps, and analyze and compare read that Parquet as they
would the tapes. otlp is OpenTelemetry spans as JSON lines, and perfetto is a
timeline for ui.perfetto.dev.`,
		Example: `  tokentape requests tapes --sort -ttft_ms --limit 10
  tokentape requests tapes --where 'ttft_ms>5000' --since 24h
  tokentape requests tapes --columns exchange,labels.tenant,failure
  tokentape requests tapes --format jsonl --text
  tokentape requests tapes -o requests.parquet`,
		Args: needPaths,
		RunE: l.run,
	}
	flags := cmd.Flags()
	addChoiceFlag(cmd, &l.format, "format", "how to write the rows", "text", "jsonl", table.CSV, table.Parquet, table.Arrow, "otlp", "perfetto")
	flags.Func("sort", "sort by these `fields`; with - in front, the greatest come first: -ttft_ms", l.order.Add)
	flags.IntVar(&l.limit, "limit", 0, "stop after this `many` requests")
	flags.Func("columns", "print only these `fields`, as text, jsonl or csv: exchange,ttft_ms,labels.tenant", l.addColumns)
	flags.BoolVar(&l.in.options.Text, "text", false, "include each reply's text, reasoning, tool calls and tensors")
	addChoiceFlag(cmd, &l.tool, "definitions", "measure as this tool does", append([]string{definitions.Own}, definitions.Names()...)...)
	l.in.addFlags(cmd)
	l.in.addSkipFlag(cmd)
	l.in.sharding.addFlags(cmd)
	l.out.addFlags(cmd)
	return cmd
}

func (l *listing) addColumns(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		field, err := query.ColumnNamed(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		l.columns = append(l.columns, field)
	}
	return nil
}

func (l *listing) run(cmd *cobra.Command, paths []string) error {
	formatFromExtension(cmd, l.out)
	switch {
	case (l.format == table.Parquet || l.format == table.Arrow) && l.out.onTerminal():
		return fmt.Errorf("a terminal cannot show %s; pass -o FILE", l.format)
	case l.columns != nil && !slices.Contains([]string{"text", "jsonl", table.CSV}, l.format):
		return fmt.Errorf("%s always has every column; --columns is for text, jsonl and csv", l.format)
	case l.limit < 1 && cmd.Flags().Changed("limit"):
		return errors.New("--limit must be 1 or more; leave it out for all requests")
	}
	// To name a column of words is to ask for them.
	l.in.options.Text = l.in.options.Text || slices.ContainsFunc(l.columns, func(f query.Field) bool { return f.IsContent })
	l.in.definitions, _ = definitions.Parse(l.tool) // the flag allows only known names
	source := l.in.source(paths)
	source.Order = l.order
	source.Limit = l.limit
	source.Columns = l.columns
	return l.in.status(l.out.write(func(w io.Writer) error { return l.write(cmd.Context(), w, source) }))
}

func (l *listing) write(ctx context.Context, w io.Writer, source run.Source) error {
	switch l.format {
	case "text", "jsonl":
		return report.RequestLines(ctx, w, source, l.format == "text")
	case "otlp":
		return report.RequestsOTLP(ctx, w, source)
	case "perfetto":
		return report.RequestsPerfetto(ctx, w, source)
	default:
		return report.RequestsTable(ctx, w, source, l.format)
	}
}
