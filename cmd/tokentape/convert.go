package main

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
)

func convertCommand() *cobra.Command {
	var in reading
	var out output
	var to string
	cmd := &cobra.Command{
		Use:     "convert PATH... -o FILE",
		Short:   "Convert between tapes and other formats",
		Example: "  tokentape convert tapes -o run.jsonl",
		Args:    needPaths,
		RunE: func(cmd *cobra.Command, paths []string) error {
			err := out.write(func(w io.Writer) error {
				writer := tape.NewTextWriter(w)
				if to == "parquet" || to == "" && filepath.Ext(out.path) == ".parquet" {
					writer = tape.NewParquetWriter(w, "")
				}
				for entry, err := range input.Read(cmd.Context(), paths, in.inputOptions()) {
					if err == nil {
						err = writer.Write(entry.Exchange)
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
	out.addFlags(cmd)
	addChoiceFlag(cmd, &to, "to", "format to write, if the extension does not tell", "parquet", "jsonl")
	return cmd
}
