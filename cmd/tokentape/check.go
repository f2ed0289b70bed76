package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/report"
)

type checking struct {
	in             analysing
	out            output
	format, failOn string
	ignored        []string
	examples       int
	notes, text    bool
	list           bool
	explained      string
}

func checkCommand() *cobra.Command {
	c := checking{format: "text", failOn: "error"}
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Find stream faults, with evidence",
		Long: `Find stream faults, and show where each is, whose it is and what to do.
The exit status is 1 if there is a finding at or above --fail-on, which suits CI.
A run in which requests failed and none succeeded counts as an error. The status
is 2 if the filters leave nothing to check. --fail-on never turns off all three.`,
		Example: `  tokentape check tapes
  curl -sN "$URL" -d @request.json | tokentape check -
  tokentape check tapes --fail-on warning --ignore missing-usage
  tokentape check tapes --format junit -o findings.xml
  tokentape check --explain cumulative-text`,
		RunE: c.run,
	}
	addChoiceFlag(cmd, &c.format, "format", "how to write the findings", "text", "json", "junit", "github")
	cmd.Flags().BoolVar(&c.text, "text", false, "quote the stream in junit and github output, as text and json always do")
	addChoiceFlag(cmd, &c.failOn, "fail-on", "the least level that gives exit status 1", "error", "warning", "note", "never")
	cmd.Flags().StringSliceVar(&c.ignored, "ignore", nil, "leave out the check with this `id` (repeatable)")
	cmd.Flags().IntVar(&c.examples, "examples", 3, "show this `many` examples of each finding")
	cmd.Flags().BoolVar(&c.notes, "notes", false, "show notes with their examples, as --fail-on note does")
	cmd.Flags().BoolVar(&c.list, "list", false, "list the checks instead of running them")
	cmd.Flags().StringVar(&c.explained, "explain", "", "explain the check with this `id` instead of running any")
	c.in.addFlags(cmd)
	c.out.addFlags(cmd)
	return cmd
}

func (c *checking) run(cmd *cobra.Command, paths []string) error {
	formatFromExtension(cmd, c.out)
	if c.list || c.explained != "" {
		return c.out.write(c.describeChecks)
	}
	if err := needPaths(cmd, paths); err != nil {
		return err
	}
	for _, id := range c.ignored {
		if _, err := checkNamed(id); err != nil {
			return err
		}
	}
	var findings *report.Findings
	err := c.out.write(func(w io.Writer) (err error) {
		findings, err = report.Check(cmd.Context(), c.in.source(paths), c.ignored, c.examples)
		if err != nil {
			return err
		}
		return c.write(w, findings)
	})
	if err == nil && findings.HasNothingToCheck() && !c.in.filter.IsZero() && c.failOn != "never" {
		return errors.New("the filters leave no request to check; see what the input holds with tokentape requests")
	}
	return c.in.verdict(err, err == nil && findings.Reach(c.failOn))
}

func (c *checking) write(w io.Writer, findings *report.Findings) error {
	switch c.format {
	case "json":
		return report.JSON(w, findings)
	case "junit":
		return findings.WriteJUnit(w, c.failOn, c.text)
	case "github":
		findings.WriteGitHub(w, c.text)
	default:
		findings.WriteText(w, c.out.style(), c.notes || c.failOn == "note")
	}
	return nil
}

func (c *checking) describeChecks(w io.Writer) error {
	if c.list && c.format == "json" {
		return report.JSON(w, analyze.Checks())
	}
	if c.list {
		report.WriteCheckList(w)
		return nil
	}
	check, err := checkNamed(c.explained)
	if err != nil {
		return err
	}
	if c.format == "json" {
		return report.JSON(w, check)
	}
	report.WriteExplanation(w, c.out.style(), check)
	return nil
}

func checkNamed(id string) (analyze.Check, error) {
	checks := analyze.Checks()
	if i := slices.IndexFunc(checks, func(c analyze.Check) bool { return c.ID == id }); i >= 0 {
		return checks[i], nil
	}
	return analyze.Check{}, fmt.Errorf("there is no check %q; tokentape check --list lists them", id)
}
