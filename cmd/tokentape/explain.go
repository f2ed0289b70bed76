package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze/explain"
	"github.com/tokentape/tokentape/analyze/report"
)

func explainCommand() *cobra.Command {
	var in analysing
	var out output
	format := "text"
	cmd := &cobra.Command{
		Use:   "explain PATH...",
		Short: "Say why a run was slow, and who caused it",
		Long: `Find the stretches of a run that were slower than its own normal, and give
each a cause, a culprit, evidence and a remedy. With --id, tell where one
request's time went.

Filters choose what is reported. Every request is still read, since the others
are the evidence. Episodes leave the exit status 0.`,
		Example: `  tokentape explain tapes
  tokentape explain tapes --since 2h --where labels.tenant=web
  tokentape explain tapes --id chatcmpl-8f2a
  tokentape explain tapes --format json`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			formatFromExtension(cmd, out)
			options := explain.Options{Stories: len(in.filter.IDs) > 0 && !in.filter.Invert}
			return in.status(out.write(func(w io.Writer) error {
				explanation, err := explain.Run(cmd.Context(), in.source(paths), options)
				if err != nil {
					return err
				}
				switch format {
				case "json":
					return report.JSON(w, explanation)
				case "markdown":
					report.EpisodesMarkdown(w, explanation)
				default:
					report.EpisodesText(w, out.style(), explanation)
				}
				return nil
			}))
		},
	}
	addChoiceFlag(cmd, &format, "format", "how to write the episodes", "text", "json", "markdown")
	in.addFlags(cmd)
	in.addSkipFlag(cmd)
	out.addFlags(cmd)
	return cmd
}
