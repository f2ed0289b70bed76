// Package service is the record command: a recorder with its ports, its log,
// its admin server and its orderly stop. It owns the process's signals and
// standard error, and is not API.
package service

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/record/child"
)

// Config mirrors the flags of the record command, by whose names errors speak.
type Config struct {
	// One of these three says how traffic is recorded. Intercept has hosts, and needs a Command.
	Upstreams []Upstream
	Capture   record.CaptureOptions
	Intercept []string

	// Listen holds the address of the first upstream's port, or one for each. Empty means the default.
	Listen    []string
	ReusePort bool
	// Admin is the address for health and metrics, or "".
	Admin string

	// Out is the tape's folder.
	Out      string
	Recorder record.Options
	Proxy    record.ProxyOptions

	// When stopping, the service goes on for DrainDelay, and then waits up to Drain for open exchanges.
	DrainDelay, Drain time.Duration
	JSONLog, Verbose  bool
	// Command, if not empty, is run against the proxy, and its end stops the service.
	Command []string
}

// A Result says how a recording ended.
type Result struct {
	// CommandStatus is the exit status of [Config.Command].
	CommandStatus int
	// Stored is true if the disk, and any bucket, took all that was recorded.
	Stored bool
}

// sealTimeout is how long a stop waits for the disk and the bucket.
const sealTimeout = time.Minute

// A way is how traffic comes to the recorder: [proxying], [capturing] or [intercepting].
type way interface {
	// open takes ports, and start begins once there is a recorder.
	open() error
	start() error
	// invitation tells the user what to do with clients.
	invitation() string
	// aim returns a command as it must be run to be recorded, and additions to its environment.
	aim(command []string) (aimed, environment []string)
	// stop waits for the open exchanges until ctx ends.
	stop(ctx context.Context)
	// whyNothing guesses why no exchange was recorded.
	whyNothing() string
}

// A service is a recorder and what stands around it while it runs.
type service struct {
	config   Config
	console  *console
	recorder *record.Recorder
	way      way
	draining atomic.Bool
	// stops carries requests to stop. Each one after the first ends a wait.
	stops chan os.Signal
	// failures tells of a listener that has failed.
	failures chan error
}

// Run records until a signal comes or the command ends, and then drains and seals.
func Run(ctx context.Context, config Config) (Result, error) {
	s := &service{
		config:   config,
		console:  newConsole(os.Stderr, config.JSONLog, config.Verbose),
		stops:    make(chan os.Signal, 4),
		failures: make(chan error, 1),
	}
	defer s.console.flush()
	signal.Notify(s.stops, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(s.stops, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a log reader that dies must not take the proxy along

	err := s.start()
	if err != nil {
		return Result{}, err
	}
	go releaseMemoryAfterBursts()

	var result Result
	if len(config.Command) > 0 {
		result.CommandStatus, err = s.runCommand(ctx)
	} else {
		err = s.waitForStop()
	}
	s.drain(ctx)
	result.Stored = s.seal(ctx)
	return result, err
}

func (s *service) chooseWay() way {
	switch {
	case s.config.Capture.Interface != "":
		return &capturing{service: s}
	case len(s.config.Intercept) > 0:
		return &intercepting{service: s}
	default:
		return &proxying{service: s}
	}
}

// start opens the ports and the recorder, and begins to serve.
func (s *service) start() error {
	s.way = s.chooseWay()
	if err := s.way.open(); err != nil {
		return err
	}
	admin, err := s.config.listenAdmin()
	if err != nil {
		return err
	}
	s.config.Recorder.Logger = s.console.logger
	s.recorder, err = record.Open(s.config.Out, s.config.Recorder)
	if err != nil {
		return err
	}
	if err := s.way.start(); err != nil {
		return err
	}
	if admin != nil {
		go s.serveAdmin(admin)
		url := "http://" + admin.Addr().String()
		s.console.tell(fmt.Sprintf("Health at %s/healthz, metrics at %s/metrics", url, url), "admin", "listen", url)
	}
	return nil
}

// fail tells of a listener or a capture that has ended. Only the first matters.
func (s *service) fail(err error) {
	select {
	case s.failures <- err:
	default:
	}
}

func (s *service) runCommand(ctx context.Context) (status int, err error) {
	command, environment := s.way.aim(s.config.Command)
	s.console.flush()
	status, err = child.Run(ctx, command, environment)
	// The signals so far were meant for the command, and must not cut the drain short.
	for len(s.stops) > 0 {
		<-s.stops
	}
	return status, err
}

func (s *service) waitForStop() error {
	folder := printable.Argument(s.config.Out)
	s.console.tell(fmt.Sprintf("%s The tape goes to %s; Ctrl-C seals it.", s.way.invitation(), folder), "ready")
	s.console.showStatus(s.recorder.Stats)
	select {
	case <-s.stops:
		return nil
	case err := <-s.failures:
		return err
	}
}

// releaseMemoryAfterBursts is needed because a Go program that falls idle keeps
// its peak heap for minutes. Each stream is a few goroutines, so their number shows the load.
func releaseMemoryAfterBursts() {
	peak := 0
	for range time.Tick(500 * time.Millisecond) {
		now := runtime.NumGoroutine()
		peak = max(peak, now)
		if peak > 500 && now < peak/10 {
			runtime.GC() // pooled buffers outlive one collection
			debug.FreeOSMemory()
			peak = now
		}
	}
}

// untilStopped returns a context that ends after timeout, or at the next signal.
func (s *service) untilStopped(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	go func() {
		select {
		case <-s.stops:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *service) drain(ctx context.Context) {
	s.draining.Store(true)
	s.console.showStatus(nil)
	ctx, cancel := s.untilStopped(ctx, s.config.DrainDelay+s.config.Drain)
	defer cancel()
	select {
	case <-time.After(s.config.DrainDelay):
	case <-ctx.Done():
	}
	notice := time.AfterFunc(100*time.Millisecond, s.tellOfOpenExchanges)
	defer notice.Stop()
	s.way.stop(ctx)
}

// seal closes the recorder, says what came of it, and reports whether the disk and the bucket did their part.
func (s *service) seal(ctx context.Context) bool {
	ctx, cancel := s.untilStopped(ctx, sealTimeout)
	defer cancel()
	err := s.recorder.Close(ctx)
	if err != nil {
		s.console.logger.Error("the tape is not fully sealed", "error", err)
	}
	stats := s.recorder.Stats()
	s.tellOfUploads(stats)
	s.console.tell(farewell(stats, s.config, s.way.whyNothing()), "stopped", "out", s.config.Out,
		"exchanges", stats.Exchanges, "lost_exchanges", stats.LostExchanges, "lost_bytes", stats.LostBytes)
	return err == nil && stats.WaitingFiles == 0
}
