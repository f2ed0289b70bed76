package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/export"
	"github.com/tokentape/tokentape/replay/scrub"
)

func scrubCommand() *cobra.Command {
	var in reading
	var out output
	var options scrub.Options
	cmd := &cobra.Command{
		Use:   "scrub PATH... -o FILE",
		Short: "Write the same tape without its words",
		Long: `Replace prompts, output, tool arguments, ids and identifying headers with random
text of the same lengths and kinds. Framing, timing and repetition stay, so the
tape still shows its faults. The result is checked again, and any finding that
changed is named on standard error.

What still shows: lengths, punctuation, times, structure, token counts, settings
and the model's name. A FILE that ends in .parquet is Parquet; any other is text.`,
		Example: "  tokentape scrub bug.jsonl -o shareable.jsonl",
		Args:    needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			var report *scrub.Report
			err := out.write(func(w io.Writer) (err error) {
				writer := tapeWriter(w, out.path)
				report, err = scrub.New(options).Copy(in.exchanges(cmd.Context(), paths), in.options, writer.Write)
				if err != nil {
					return err
				}
				return writer.Close()
			})
			if err != nil {
				return err
			}
			for _, line := range report.Lines() {
				fmt.Fprintln(os.Stderr, line)
			}
			return in.status()
		},
	}
	in.addFlags(cmd)
	out.addFlags(cmd)
	cmd.Flags().BoolVar(&options.KeepLabels, "keep-labels", false, "keep the values of labels instead of giving them pseudonyms")
	cmd.Flags().BoolVar(&options.KeepToolNames, "keep-tool-names", false, "keep the names of tools, for a client that dispatches on them")
	return cmd
}

// tapeWriter writes the form of tape that a file's name calls for. It numbers an id that comes again.
func tapeWriter(w io.Writer, path string) export.Writer {
	format := export.Text
	if filepath.Ext(path) == ".parquet" {
		format = export.Parquet
	}
	return export.NewWriter(w, format, export.Options{})
}
