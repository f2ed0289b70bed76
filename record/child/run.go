// Package child runs a user's command against a server of ours, for record,
// replay and repro. It holds the one table of providers. It is shared between
// tokentape's folders and is not API.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// Run runs command on our standard streams, with extra NAME=value pairs in its
// environment, and passes signals on to it. It returns the command's exit
// status as a shell would give it.
func Run(ctx context.Context, command, environment []string) (status int, err error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), environment...)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot run the command after --: %w", err)
	}
	go forwardSignals(signals, cmd.Process)

	err = cmd.Wait()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0, err
	}
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), nil
	}
	return exit.ExitCode(), nil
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
