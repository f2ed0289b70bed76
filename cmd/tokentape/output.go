package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/store"
)

// output is where a command's results go: standard output, or the file named by -o.
type output struct {
	path  string
	force bool
}

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to this `file` instead of standard output")
	cmd.Flags().BoolVar(&o.force, "force", false, "replace the output file if it exists")
}

func (o *output) isStdout() bool { return o.path == "" || o.path == "-" }

// write runs render. A file appears only if render succeeds.
func (o *output) write(render func(io.Writer) error) error {
	defer progress.stop()
	if o.isStdout() {
		return buffered(afterProgress{os.Stdout}, render)
	}
	// The command must outlive Ctrl-C to remove its draft, even while render waits for input.
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)
	draft, err := store.Create(o.path, o.force)
	if err != nil {
		return err
	}
	defer draft.Discard()

	rendered := make(chan error, 1)
	go func() { rendered <- buffered(draft, render) }()
	select {
	case <-interrupted:
		return fmt.Errorf("interrupted, so %s was not written", o.path)
	case err := <-rendered:
		if err != nil {
			return err
		}
		return draft.Publish()
	}
}

// buffered lets render ignore write errors: the buffer keeps the first.
func buffered(w io.Writer, render func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	err := render(buffer)
	return cmp.Or(err, buffer.Flush())
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func addChoiceFlag(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	cmd.Flags().Var(choice{value, allowed}, name, fmt.Sprintf("%s: %s", usage, strings.Join(allowed, ", ")))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "name" }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return errors.New("use one of " + strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}
