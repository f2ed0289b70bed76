package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/report/html"
)

type summarising struct {
	in      analysing
	out     output
	options report.Options
	format  string
	text    bool
}

func analyzeCommand() *cobra.Command {
	s := summarising{format: "text"}
	cmd := &cobra.Command{
		Use:   "analyze PATH...",
		Short: "Summarise latency, throughput and findings",
		Example: `  tokentape analyze tapes
  tokentape analyze tapes --skip 30s --goodput ttft:200,tpot:50 --format json
  tokentape analyze sweep --group-by stages
  tokentape analyze tapes --definitions all
  tokentape analyze tapes --format html -o report.html`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			formatFromExtension(cmd, s.out)
			switch {
			case s.format == "csv" && s.in.definitions.SideBySide:
				return errors.New("CSV holds one tool's --definitions; name one, or use --format json")
			case s.format == "html" && s.out.onTerminal():
				return errPageOnTerminal
			case s.format == "vllm" && !cmd.Flags().Changed("definitions"):
				warn("the layout is vLLM's and the definitions are tokentape's; add --definitions vllm for vLLM's own")
			}
			return s.in.status(s.out.write(func(w io.Writer) error { return s.write(cmd.Context(), w, paths) }))
		},
	}
	addChoiceFlag(cmd, &s.format, "format", "how to write the summary", "text", "json", "markdown", "csv", "vllm", "html")
	cmd.Flags().Func("definitions", "measure as this `tool` does: "+strings.Join(definitions.Names(), ", ")+"; several, or all, go side by side", func(list string) (err error) {
		s.in.definitions, err = definitions.Parse(list)
		return err
	})
	cmd.Flags().Func("goodput", "count the requests within these `limits` in ms: ttft:200,tpot:50,e2e:3000", s.options.Goodput.Add)
	addReportFlags(cmd, &s.options.Percentiles, &s.options.GroupBy)
	addReportTextFlag(cmd, &s.text)
	s.in.addFlags(cmd)
	s.in.addSkipFlag(cmd)
	s.out.addFlags(cmd)
	return cmd
}

func (s *summarising) write(ctx context.Context, w io.Writer, paths []string) error {
	if s.format == "html" {
		return html.Summary(ctx, w, s.in.source(paths), s.options, s.text)
	}
	s.options.PeakOutput = s.format == "vllm"
	summary, err := report.Summarize(ctx, s.in.source(paths), s.options)
	if err != nil {
		return err
	}
	if (s.format == "vllm" || s.format == "csv") && report.HasOnlySummaries(&summary.Summary) {
		return fmt.Errorf("--format %s needs requests, and the input has only a summary; use another --format", s.format)
	}
	switch s.format {
	case "json":
		return report.JSON(w, summary)
	case "markdown":
		summary.WriteMarkdown(w)
	case "csv":
		return summary.WriteCSV(w)
	case "vllm":
		summary.WriteVLLM(w)
		if summary.DefinitionsCaveat() != "" {
			warn(summary.DefinitionsCaveat())
		}
	default:
		summary.WriteText(w, s.out.style())
	}
	return nil
}
