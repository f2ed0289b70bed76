package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/record/child"
	"github.com/tokentape/tokentape/replay/repro"
)

func reproCommand() *cobra.Command {
	var in reading
	var out output
	var failMatch string
	options := repro.Options{Progress: func(line string) { fmt.Fprintln(os.Stderr, printable.Line(line)) }}
	cmd := &cobra.Command{
		Use:   "repro PATH... -o FILE -- COMMAND...",
		Short: "Find and shrink the stream that breaks a client",
		Long: `Run your client against each recorded response, and then against legal
re-shapings of them, until it fails. Shrink that stream to the fewest events and
boundaries that fail in the same way, write it as a tape, and say what triggers it.

The client finds the server in the SDKs' base-URL variables, in TOKENTAPE_URL,
and in place of {url} in its arguments. It fails by exiting with a status other
than 0, by timing out or, with --expect-text, by printing the wrong text.

Exit status: 1 if a failure was reproduced, 0 if not, 2 if the client fails even
on a harmless stream.`,
		Example: `  tokentape repro tapes -o bug.jsonl -- python client.py
  tokentape repro tapes --id req_123 --expect-text -o bug.jsonl -- ./client {url}`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, command, err := splitAtDash(cmd, args)
			if err != nil {
				return err
			}
			if len(command) == 0 {
				return errors.New("repro needs the client's command after --; see tokentape repro --help")
			}
			if err := errors.Join(needPaths(cmd, paths), out.probe()); err != nil {
				return err
			}
			if failMatch != "" {
				options.FailMatch, err = regexp.Compile(failMatch)
				if err != nil {
					return fmt.Errorf("--fail-match: %w", err)
				}
			}
			options.Command = func(url string) ([]string, []string) { return child.AimAtReplay(command, url) }
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			result, err := repro.Run(ctx, in.exchanges(ctx, paths), options)
			if setup, ok := errors.AsType[*repro.SetupError](err); ok {
				fmt.Fprint(os.Stderr, indented(setup.Output))
			}
			if err != nil {
				return err
			}
			if err := reportRepro(result, &out, command, options.Speed); err != nil {
				return err
			}
			return in.status()
		},
	}
	in.addFlags(cmd)
	out.addFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&options.ExpectText, "expect-text", false, "also fail if standard output is not the text that the server meant")
	flags.StringVar(&failMatch, "fail-match", "", "count only failures whose output matches this `regexp`")
	flags.DurationVar(&options.Timeout, "timeout", 10*time.Second, "how long one run may take, beyond the stream's own time")
	flags.DurationVar(&options.Budget, "budget", 5*time.Minute, "how long to search, and again to shrink")
	flags.Float64Var(&options.Speed, "speed", 0, "`factor` on the recorded pace, for a failure that depends on timing")
	flags.StringSliceVar(&options.Shapes, "shape", nil, "try only these re-shaping `ways`: "+shapeNames)
	flags.StringSliceVar(&options.Faults, "fault", nil, "also try these server `faults`: "+faultNames)
	flags.Uint64Var(&options.Seed, "seed", 0, "decides where shapes and faults fall")
	return cmd
}

// probe refuses, before long work, a file that could not be written after it.
func (o *output) probe() error {
	if o.isStdout() {
		return nil
	}
	draft, err := store.Create(o.path, o.force)
	if err == nil {
		draft.Discard()
	}
	return err
}

func reportRepro(result *repro.Result, out *output, command []string, speed float64) error {
	w := os.Stdout
	if out.isStdout() {
		w = os.Stderr
	}
	fmt.Fprintln(os.Stderr)
	fmt.Fprintf(w, "%s\n%s", result.Summary, indented(result.Output))
	for _, note := range result.Notes {
		fmt.Fprintln(w, printable.Line(note))
	}
	if len(result.Tape) == 0 {
		return nil
	}
	err := out.write(func(w io.Writer) error {
		writer := tapeWriter(w, out.path)
		for _, x := range result.Tape {
			if err := writer.Write(x); err != nil {
				return err
			}
		}
		return writer.Close()
	})
	if err != nil {
		return err
	}
	if !out.isStdout() {
		words := []string{"tokentape replay", printable.Argument(out.path)}
		if speed > 0 && speed != 1 {
			words = append(words, fmt.Sprint("--speed ", speed))
		}
		words = append(words, "--")
		for _, argument := range command {
			words = append(words, printable.Argument(argument))
		}
		fmt.Fprintf(w, "To see it again: %s\n", strings.Join(words, " "))
	}
	return exitFound
}

// indented sets text off as a quotation.
func indented(text string) string {
	if text == "" {
		return ""
	}
	return "\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n\n"
}
