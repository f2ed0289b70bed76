package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
)

func recordCommand() *cobra.Command {
	var flags recordFlags
	cmd := &cobra.Command{
		Use:   "record --upstream [NAME=]URL [-- COMMAND...]",
		Short: "Record the traffic between clients and a server",
		Long: `Run a reverse proxy that passes traffic on unchanged and records every chunk
with its time. It carries HTTP/1.1, HTTP/2, gRPC and WebSockets. Credentials
are not recorded. Ctrl-C seals the tape.

With a COMMAND, record on a free port until it ends, and exit with its status.
It finds the proxy in the base-URL variable of the provider NAME, and in place
of {url} in its arguments. The providers are
` + providerNames() + `.

Every flag can also be set by a variable: --keep-size by TOKENTAPE_KEEP_SIZE.
Commas separate the values of a flag that repeats.`,
		Example: `  tokentape record --upstream http://127.0.0.1:8000
  tokentape record --upstream openai=https://api.openai.com -- python app.py
  tokentape record --upstream http://127.0.0.1:8000 --out /var/lib/tokentape \
      --keep-size 50GB --exclude /health --admin 127.0.0.1:9787`,
		RunE: func(cmd *cobra.Command, args []string) error {
			own, command, err := splitAtDash(cmd, args)
			if err != nil {
				return err
			}
			if len(own) > 0 {
				return errors.New("record takes no arguments before --; give the server as --upstream URL and the folder as --out DIR")
			}
			if err := flags.complete(cmd, command); err != nil {
				return err
			}
			return runRecording(cmd.Context(), &flags, command)
		},
	}
	flags.add(cmd)
	return cmd
}

// A recording is a recorder and what stands around it while the command runs.
type recording struct {
	flags    *recordFlags
	console  *console
	recorder *record.Recorder
	routes   []*route
	draining atomic.Bool
	// stops carries requests to stop. Each one after the first ends a wait.
	stops chan os.Signal
}

func runRecording(ctx context.Context, flags *recordFlags, command []string) error {
	r := &recording{flags: flags, console: newConsole(flags.logFormat, flags.verbose), stops: make(chan os.Signal, 4)}
	defer r.console.flush()
	signal.Notify(r.stops, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(r.stops, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log reader that dies must not take the proxy along

	failures, err := r.start(command)
	if err != nil {
		return err
	}
	go releaseMemoryAfterBursts()
	if len(command) > 0 {
		r.console.flush()
		command, environment := r.aim(command)
		err = runChild(ctx, command, environment)
		for len(r.stops) > 0 {
			<-r.stops // those were the command's
		}
	} else {
		r.console.showStatus(r.recorder.Stats)
		select {
		case <-r.stops:
		case err = <-failures:
		}
	}
	r.drain(ctx)
	if sealed := r.seal(ctx); !sealed && err == nil {
		return exitIncomplete
	}
	return err
}

// start begins to serve. The channel tells of a listener that has failed.
func (r *recording) start(command []string) (<-chan error, error) {
	var err error
	if r.routes, err = r.flags.openRoutes(); err != nil {
		return nil, err
	}
	admin, err := r.flags.listenAdmin()
	if err != nil {
		return nil, err
	}
	r.flags.options.Logger = r.console.logger
	if r.recorder, err = record.Open(r.flags.out, r.flags.options); err != nil {
		return nil, err
	}
	failures := make(chan error, len(r.routes))
	for _, route := range r.routes {
		if route.proxy, err = record.NewProxy(r.recorder, route.url, r.flags.proxy); err != nil {
			return nil, err
		}
		go func() { failures <- route.proxy.Serve(route.listener) }()
		r.console.tell(fmt.Sprintf("Recording %s -> %s", route.origin, route.shown), "recording", "listen", route.origin, "upstream", route.shown, "out", r.flags.out)
	}
	if admin != nil {
		go r.serveAdmin(admin)
		url := "http://" + admin.Addr().String()
		r.console.tell(fmt.Sprintf("Health at %s/healthz, metrics at %s/metrics", url, url), "admin", "listen", url)
	}
	if len(command) == 0 {
		r.console.tell(fmt.Sprintf("Point your client at the address on the left. The tape goes to %s; Ctrl-C seals it.", printable.Argument(r.flags.out)), "ready")
	}
	return failures, nil
}

// releaseMemoryAfterBursts is needed because a Go program that falls idle keeps
// its peak heap for minutes. Each stream is a few goroutines.
func releaseMemoryAfterBursts() {
	peak := 0
	for range time.Tick(500 * time.Millisecond) {
		now := runtime.NumGoroutine()
		if peak = max(peak, now); peak > 500 && now < peak/10 {
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
			peak = now
		}
	}
}

// untilStopped returns a context that ends after timeout, or at the next signal.
func (r *recording) untilStopped(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	go func() {
		select {
		case <-r.stops:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (r *recording) drain(ctx context.Context) {
	r.draining.Store(true)
	r.console.showStatus(nil)
	ctx, cancel := r.untilStopped(ctx, r.flags.drainDelay+r.flags.drain)
	defer cancel()
	select {
	case <-time.After(r.flags.drainDelay):
	case <-ctx.Done():
	}
	notice := time.AfterFunc(100*time.Millisecond, func() {
		if open := r.recorder.Stats().Open; open > 0 {
			r.console.tell(fmt.Sprintf("Waiting up to %v for %s to end; Ctrl-C stops now.", r.flags.drain, printable.Count(open, "open exchange")), "draining", "open", open)
		}
	})
	defer notice.Stop()
	var proxies sync.WaitGroup
	for _, route := range r.routes {
		proxies.Go(func() { _ = route.proxy.Shutdown(ctx) }) // what was cut shows as interrupted
	}
	proxies.Wait()
}

// seal closes the recorder, says what came of it, and reports whether the disk and the bucket did their part.
func (r *recording) seal(ctx context.Context) bool {
	ctx, cancel := r.untilStopped(ctx, time.Minute)
	defer cancel()
	err := r.recorder.Close(ctx)
	if err != nil {
		r.console.logger.Error("the tape is not fully sealed", slog.Any("error", err))
	}
	stats := r.recorder.Stats()
	r.console.tell(farewell(stats, printable.Argument(r.reportUploads(stats)), r.flags.selective()), "stopped", "out", r.flags.out,
		"exchanges", stats.Exchanges, "lost_exchanges", stats.LostExchanges, "lost_bytes", stats.LostBytes)
	return err == nil && stats.WaitingFiles == 0
}
