package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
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

// runChild runs command on our standard streams, with extra NAME=value pairs
// in its environment, and passes signals on to it. If it fails, the error is
// its [exitStatus], counted as a shell would.
func runChild(ctx context.Context, command, environment []string) error {
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = append(os.Environ(), environment...)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return fmt.Errorf("cannot run the command after --: %w", err)
	}
	go forwardSignals(signals, child.Process)

	err := child.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(exit.ExitCode())
}

func forwardSignals(signals <-chan os.Signal, child *os.Process) {
	// A terminal sends Ctrl-C to the child itself, and many programs take a second one as "quit now".
	onTerminal := term.IsTerminal(int(os.Stdin.Fd())) || term.IsTerminal(int(os.Stderr.Fd()))
	for s := range signals {
		if s != os.Interrupt || !onTerminal {
			_ = child.Signal(s)
		}
	}
}
