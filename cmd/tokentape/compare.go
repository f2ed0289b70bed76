package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/report/html"
	"github.com/tokentape/tokentape/analyze/run"
)

func compareCommand() *cobra.Command {
	var in analysing
	var out output
	var options compare.Options
	var text bool
	format := "text"
	cmd := &cobra.Command{
		Use:   "compare A B | A... -- B...",
		Short: "Compare two runs, with confidence intervals",
		Long: `Show how each figure changed from A to B, with a 95% confidence interval that
allows for requests that queue behind one another.

Each path is one run. For several runs a side, which also capture what varies
from run to run, put -- between the sides, after all flags.

With --fail-if the exit status is 1 if a change is beyond its limit and its
interval excludes no change.`,
		Example: `  tokentape compare before after
  tokentape compare before after --fail-if 'ttft.p99>+10%' --fail-if new-findings
  tokentape compare --group-by model before-1 before-2 -- after-1 after-2`,
		RunE: func(cmd *cobra.Command, args []string) error {
			a, b, err := sides(cmd, args)
			if err != nil {
				return err
			}
			formatFromExtension(cmd, out)
			if format == "html" && out.onTerminal() {
				return errPageOnTerminal
			}
			var result *compare.Result
			err = out.write(func(w io.Writer) (err error) {
				if format == "html" {
					result, err = html.Comparison(cmd.Context(), w, in.runs(a), in.runs(b), options, text)
					return err
				}
				result, err = compare.Runs(cmd.Context(), in.runs(a), in.runs(b), options)
				if err != nil {
					return err
				}
				switch format {
				case "json":
					return report.JSON(w, result)
				case "markdown":
					report.ComparisonMarkdown(w, result)
				default:
					report.ComparisonText(w, out.style(), result)
				}
				return nil
			})
			if err == nil {
				err = gateStatus(result)
			}
			return in.status(err)
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the comparison", "text", "json", "markdown", "html")
	addReportTextFlag(cmd, &text)
	cmd.Flags().Func("fail-if", "exit with 1 on this `change`: 'ttft.p99>+10%', 'output_throughput<-5%', new-findings", appendParsed(&options.Gates, compare.ParseGate))
	addReportFlags(cmd, &options.Percentiles, &options.GroupBy)
	in.addFlags(cmd)
	in.addSkipFlag(cmd)
	out.addFlags(cmd)
	return cmd
}

func sides(cmd *cobra.Command, args []string) (a, b []string, err error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case len(args) == 2:
		return args[:1], args[1:], nil
	case dash > 0 && dash < len(args):
		return args[:dash], args[dash:], nil
	default:
		return nil, nil, errors.New("compare needs two paths, or several with -- between the sides; see tokentape compare --help")
	}
}

func (a *analysing) runs(paths []string) (runs []run.Source) {
	for _, path := range paths {
		runs = append(runs, a.source([]string{path}))
	}
	return runs
}

func gateStatus(result *compare.Result) error {
	if result.Outcome(compare.Failed) != nil {
		return exitFound
	}
	if o := result.Outcome(compare.Unjudged); o != nil {
		return fmt.Errorf("--fail-if %s cannot be judged: %s; see why with tokentape analyze", o.Gate, o.Reason)
	}
	return nil
}
