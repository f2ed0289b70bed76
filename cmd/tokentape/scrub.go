package main

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay/scrub"
)

func scrubCommand() *cobra.Command {
	var in reading
	var out output
	var keepLabels bool
	cmd := &cobra.Command{
		Use:   "scrub PATH... -o FILE",
		Short: "Write the same tape without its words",
		Long: `Replace prompts, output, tool arguments, ids and identifying headers with random
text of the same lengths and kinds. Framing, timing and repetition stay, so the
tape still shows its faults.

What still shows: lengths, punctuation, times, structure, token counts, settings
and the model's name. A FILE that ends in .parquet is Parquet; any other is text.`,
		Example: "  tokentape scrub bug.jsonl -o shareable.jsonl",
		Args:    needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			scrubber := scrub.New(keepLabels)
			err := out.write(func(w io.Writer) error {
				writer := tapeWriter(w, out.path)
				for x, err := range in.exchanges(cmd.Context(), paths) {
					if err == nil {
						err = writer.Write(scrubber.Exchange(x))
					}
					if err != nil {
						return err
					}
				}
				return writer.Close()
			})
			if err != nil {
				return err
			}
			return in.status()
		},
	}
	in.addFlags(cmd)
	out.addFlags(cmd)
	cmd.Flags().BoolVar(&keepLabels, "keep-labels", false, "keep the values of labels instead of giving them pseudonyms")
	return cmd
}

// tapeWriter writes the form of tape that a file's name calls for.
func tapeWriter(w io.Writer, path string) *tape.Writer {
	if filepath.Ext(path) == ".parquet" {
		return tape.NewParquetWriter(w, "")
	}
	return tape.NewTextWriter(w)
}
