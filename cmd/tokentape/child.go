package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/record/child"
)

// splitAtDash divides a command's arguments into its own and the COMMAND after
// "--". One that cannot be run is refused here, before any work is done for it.
func splitAtDash(cmd *cobra.Command, args []string) (own, command []string, err error) {
	at := cmd.ArgsLenAtDash()
	switch {
	case at < 0:
		return args, nil, nil
	case at == len(args):
		return nil, nil, fmt.Errorf("there is no command after --; see %s --help", cmd.CommandPath())
	}
	if _, err := exec.LookPath(args[at]); err != nil {
		if strings.Contains(args[at], " ") {
			err = fmt.Errorf("%w; give its arguments as separate words", err)
		}
		return nil, nil, fmt.Errorf("cannot run the command after --: %w", err)
	}
	return args[:at], args[at:], nil
}

// runChild is [child.Run] for a command of ours. If the child fails, the error is its [exitStatus].
func runChild(ctx context.Context, command, environment []string) error {
	status, err := child.Run(ctx, command, environment)
	if status != 0 {
		return exitStatus(status)
	}
	return err
}
