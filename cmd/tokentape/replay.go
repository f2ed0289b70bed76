package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record/child"
	"github.com/tokentape/tokentape/replay"
	"github.com/tokentape/tokentape/replay/play"
)

const (
	shapeNames = "split, split-characters, split-line-ends, bytes, merge, crlf, comments, no-space"
	faultNames = "cumulative, cut, error"
)

func replayCommand() *cobra.Command {
	var in reading
	var address string
	options := replay.Options{Match: replay.MatchBody, OnMiss: func(err error) { warn(err.Error()) }}
	cmd := &cobra.Command{
		Use:   "replay PATH... [-- COMMAND...]",
		Short: "Be the recorded server",
		Long: `Serve the recorded responses with their chunk boundaries, timing and endings,
over HTTP/1.1, gRPC and WebSockets.

With a COMMAND, serve on a free port until it ends, and exit with its status.
It finds the server in the SDKs' base-URL variables, in TOKENTAPE_URL, and in
place of {url} in its arguments.`,
		Example: `  tokentape replay tapes --listen 127.0.0.1:8000
  tokentape replay bug.jsonl --speed 0 -- pytest tests/test_stream.py
  tokentape replay answer.sse --shape crlf,split -- curl -N {url}`,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, command, err := splitAtDash(cmd, args)
			if err != nil {
				return err
			}
			if err := needPaths(cmd, paths); err != nil {
				return err
			}
			if options.Gap == 0 {
				options.Gap = -1
			}
			handler, err := replay.New(in.exchanges(cmd.Context(), paths), options)
			if err != nil {
				return err
			}
			defer handler.Close()
			if len(command) > 0 && !cmd.Flags().Changed("listen") {
				address = play.FreePort
			}
			if err := serve(cmd.Context(), handler, address, command); err != nil {
				return err
			}
			return in.status()
		},
	}
	in.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8788", "`address` to serve on")
	flags.Float64Var(&options.Speed, "speed", 1, "`factor` on the recorded pace; 0 for no waits")
	flags.DurationVar(&options.Gap, "gap", time.Millisecond, "pause that keeps two chunks from merging into one read; 0 for none")
	addChoiceFlag(cmd, (*string)(&options.Match), "match", "what a request must share with a recording", "body", "path", "sequence")
	flags.StringSliceVar(&options.Shapes, "shape", nil, "re-shape every response in these legal `ways`: "+shapeNames)
	flags.StringSliceVar(&options.Faults, "fault", nil, "give every response these server `faults`: "+faultNames)
	flags.Uint64Var(&options.Seed, "seed", 0, "decides where shapes and faults fall")
	return cmd
}

// serve runs until the command ends or, without one, until it is interrupted.
func serve(ctx context.Context, handler *replay.Handler, address string, command []string) error {
	server, err := play.Listen(address, handler)
	if err != nil {
		return err
	}
	defer server.Close()
	if len(command) > 0 {
		command, environment := child.AimAtReplay(command, server.URL)
		return runChild(ctx, command, environment)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Fprintf(os.Stderr, "Replaying %s on %s (Ctrl-C stops)\n", printable.Count(handler.Len(), "exchange"), server.URL)
	<-ctx.Done()
	return nil
}
