package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/input"
)

// reading is what the commands that read tapes have in common.
type reading struct {
	incomplete bool
}

func (r *reading) inputOptions() input.Options {
	return input.Options{
		Stdin: os.Stdin,
		Notify: func(n input.Notice) {
			r.incomplete = r.incomplete || n.Incomplete
			warn(n.Text)
		},
	}
}

// status is the result of a command that ran to its end.
func (r *reading) status() error {
	if r.incomplete {
		return exitIncomplete
	}
	return nil
}

func needPaths(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%s needs a tape, a folder, a saved response or - to read; see %s --help", cmd.Name(), cmd.CommandPath())
	}
	return nil
}
