package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/watch"
)

const (
	pollInterval = 100 * time.Millisecond
	// openInterval is how often the open requests are looked at.
	openInterval = 500 * time.Millisecond
)

type watching struct {
	in      analysing
	options watch.Options
	format  string
	metrics string
}

func watchCommand() *cobra.Command {
	var w watching
	cmd := &cobra.Command{
		Use:   "watch DIR",
		Short: "Follow a recorder's folder live",
		Long: `Follow the folder that a recorder writes to, across sealing and restarts.
On a terminal, show the last minute by group, the open requests, new findings
and current episodes. Piped, print a row of JSON as each request ends.

Rows begin with the requests that end from now on; --since adds older ones.
Watching only reads files, so it cannot hurt the traffic.`,
		Example: `  tokentape watch tapes --group-by labels.tenant
  tokentape watch tapes --where 'result!=ok' --format text
  tokentape watch tapes --metrics 127.0.0.1:9788 --format none`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "-" {
				return errors.New("watch needs the one folder that a recorder writes to; see tokentape watch --help")
			}
			return nil
		},
		RunE: w.run,
	}
	addChoiceFlag(cmd, &w.format, "format", "what to print (default top on a terminal, and otherwise jsonl)", "top", "jsonl", "text", "none")
	cmd.Flags().Func("group-by", "group the view and the metrics by this `key` (default model): labels.NAME, path", w.options.GroupBy.Add)
	cmd.Flags().StringVar(&w.metrics, "metrics", "", "serve Prometheus /metrics on this `address`")
	cmd.Flags().BoolVar(&w.in.options.Text, "text", false, "include each reply's text in the rows")
	w.in.addFlags(cmd)
	return cmd
}

func (w *watching) run(cmd *cobra.Command, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	onTerminal := new(output).onTerminal()
	if w.format == "top" && !onTerminal {
		return errors.New("--format top needs a terminal; use jsonl or text")
	}
	if w.metrics != "" {
		w.options.Metrics = new(watch.Metrics)
	}
	source := w.in.source(args)
	if w.format == "top" || w.format == "" && onTerminal {
		return w.showTop(ctx, source)
	}
	return w.printRows(ctx, source)
}

func (w *watching) start(ctx context.Context, source run.Source) (*watch.Watcher, error) {
	watcher, err := watch.New(ctx, source, w.options)
	if err != nil || w.metrics == "" {
		return watcher, err
	}
	listener, err := net.Listen("tcp", w.metrics)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w; give a free address, like 127.0.0.1:9788", err)
	}
	server := &http.Server{Handler: w.options.Metrics.Handler(), ReadHeaderTimeout: time.Minute}
	go func() { warn("the metrics server stopped: " + server.Serve(listener).Error()) }()
	warn("serving metrics at http://" + listener.Addr().String() + "/metrics")
	return watcher, nil
}

func (w *watching) printRows(ctx context.Context, source run.Source) error {
	watcher, err := w.start(ctx, source)
	if err != nil {
		return err
	}
	defer watcher.Close()
	out := bufio.NewWriter(os.Stdout)
	rows := report.NewRowWriter(out, source, w.format == "text")
	var writeErr error
	ended := func(r *analyze.Request) {
		if w.format != "none" {
			writeErr = cmp.Or(writeErr, rows.Add(r))
		}
	}
	var lookedAtOpen time.Time
	for polls := 0; ; polls++ {
		isLast := ctx.Err() != nil
		watcher.Poll(ended)
		if time.Since(lookedAtOpen) >= openInterval {
			watcher.Open(ended)
			lookedAtOpen = time.Now()
		}
		if polls == 0 && !watcher.HasFiles() {
			warn("waiting for a recorder to write to " + source.Paths[0])
		}
		rows.Flush()
		if err := cmp.Or(writeErr, out.Flush()); err != nil || isLast {
			return w.in.status(err)
		}
		pause(ctx)
	}
}

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(pollInterval):
	}
}
