package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/report/html"
	"github.com/tokentape/tokentape/analyze/run"
)

type comparing struct {
	in         analysing
	out        output
	options    compare.Options
	format     string
	text, hops bool
}

func compareCommand() *cobra.Command {
	c := comparing{format: "text"}
	cmd := &cobra.Command{
		Use:   "compare A B | A... -- B... | PATH --a PART --b PART",
		Short: "Compare two runs, or the two sides of a gateway",
		Long: `Show how each figure changed from A to B, with a 95% confidence interval that
allows for requests that queue behind one another.

Each path is one run. For several runs a side, which also capture what varies
from run to run, put -- between the sides, after all flags. To compare two
parts of one tape, pick them with --a and --b.

With --fail-if the exit status is 1 if a change is beyond its limit and its
interval excludes no change.

With --hops, A is the clients' side of a gateway and B the upstream's. Their
requests are paired, to show what the gateway added, retried and changed.`,
		Example: `  tokentape compare before after
  tokentape compare before after --fail-if 'ttft.p99>+10%' --fail-if new-findings
  tokentape compare --group-by model before-1 before-2 -- after-1 after-2
  tokentape compare tapes --a 2h..1h --b 1h..
  tokentape compare tapes --a labels.replica=r1 --b labels.replica=r2
  tokentape compare --hops outer inner`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	addChoiceFlag(cmd, &c.format, "format", "how to write the comparison", "text", "json", "markdown", "html")
	addReportTextFlag(cmd, &c.text)
	flags.Func("fail-if", "exit with 1 on this `change`: 'ttft.p99>+10%', 'output_throughput<-5%', new-findings", appendParsed(&c.options.Gates, compare.ParseGate))
	flags.BoolVar(&c.hops, "hops", false, "pair the requests on the outer and the inner side of a gateway")
	now := time.Now()
	for side, name := range []string{"a", "b"} {
		flags.Func(name, "take this `part` for side "+name+": a span of time, FROM..TO, or a condition as for --where", func(text string) (err error) {
			c.options.Parts[side], err = query.ParseSelection(text, now)
			return err
		})
	}
	addReportFlags(cmd, &c.options.Percentiles, &c.options.GroupBy)
	c.in.addFlags(cmd)
	c.in.addSkipFlag(cmd)
	c.out.addFlags(cmd)
	for _, other := range []string{"fail-if", "group-by", "a", "b"} {
		cmd.MarkFlagsMutuallyExclusive("hops", other)
	}
	cmd.MarkFlagsMutuallyExclusive("a", "invert")
	cmd.MarkFlagsMutuallyExclusive("b", "invert")
	return cmd
}

func (c *comparing) run(cmd *cobra.Command, args []string) error {
	formatFromExtension(cmd, c.out)
	if len(args) == 1 && cmd.Flags().Changed("a") && cmd.Flags().Changed("b") {
		source, release := c.in.source(args).Shared()
		defer release()
		return c.in.status(c.compareRuns(cmd.Context(), []run.Source{source}, []run.Source{source}))
	}
	a, b, err := sides(cmd, args)
	if err != nil {
		return err
	}
	if c.hops {
		return c.in.status(c.compareHops(cmd.Context(), a, b))
	}
	return c.in.status(c.compareRuns(cmd.Context(), c.in.runs(a), c.in.runs(b)))
}

func (c *comparing) compareRuns(ctx context.Context, a, b []run.Source) error {
	if c.format == "html" && c.out.onTerminal() {
		return errPageOnTerminal
	}
	var result *compare.Result
	err := c.out.write(func(w io.Writer) (err error) {
		if c.format == "html" {
			result, err = html.Comparison(ctx, w, a, b, c.options, c.text)
			return err
		}
		result, err = compare.Runs(ctx, a, b, c.options)
		if err != nil {
			return err
		}
		switch c.format {
		case "json":
			return report.JSON(w, result)
		case "markdown":
			report.ComparisonMarkdown(w, result)
		default:
			report.ComparisonText(w, c.out.style(), result)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return gateStatus(result)
}

func sides(cmd *cobra.Command, args []string) (a, b []string, err error) {
	dash := cmd.ArgsLenAtDash()
	switch {
	case len(args) == 2:
		return args[:1], args[1:], nil
	case dash > 0 && dash < len(args):
		return args[:dash], args[dash:], nil
	default:
		return nil, nil, errors.New("compare needs two paths, several with -- between the sides, or one with --a and --b; see tokentape compare --help")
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
