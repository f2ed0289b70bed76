package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

// A console is the recorder's standard error: a log, and on a terminal a status
// line below it. Writing never blocks, since traffic must not wait for a log.
type console struct {
	logger *slog.Logger
	json   bool

	lines   chan consoleLine
	dropped atomic.Int64
	stats   atomic.Pointer[func() record.Stats]
}

type consoleLine struct {
	text    string
	printed chan struct{} // closed once it is, if not nil
}

func newConsole(format string, verbose bool) *console {
	c := &console{json: format == "json", lines: make(chan consoleLine, 1024)}
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if c.logger = slog.New(slog.NewTextHandler(c, options)); c.json {
		c.logger = slog.New(slog.NewJSONHandler(c, options))
	}
	go c.print()
	return c
}

func (c *console) Write(p []byte) (int, error) {
	select {
	case c.lines <- consoleLine{text: string(p)}:
	default:
		c.dropped.Add(1)
	}
	return len(p), nil
}

// tell says something in prose or, if the log is JSON, as an event.
func (c *console) tell(prose, event string, attributes ...any) {
	if c.json {
		c.logger.Info(event, attributes...)
	} else {
		fmt.Fprintln(c, printable.Lines(prose))
	}
}

// showStatus turns the status line on or, given nil, off.
func (c *console) showStatus(stats func() record.Stats) {
	if stats == nil {
		c.stats.Store(nil)
	} else if !c.json && term.IsTerminal(int(os.Stderr.Fd())) {
		c.stats.Store(&stats)
	}
	_, _ = c.Write(nil)
}

// flush waits a moment for what has been written to be printed.
func (c *console) flush() {
	line, patience := consoleLine{printed: make(chan struct{})}, time.After(5*time.Second)
	select {
	case c.lines <- line:
	case <-patience:
		return
	}
	select {
	case <-line.printed:
	case <-patience:
	}
}

func (c *console) print() {
	var shown string
	var refresh <-chan time.Time
	for {
		var line consoleLine
		select {
		case line = <-c.lines:
		case <-refresh:
		}
		var status, erase string
		if stats := c.stats.Load(); stats != nil {
			status, refresh = statusLine((*stats)()), time.After(250*time.Millisecond)
		}
		if shown != "" {
			erase = "\r" + strings.Repeat(" ", len(shown)+len("^C")) + "\r"
		}
		if line.text != "" || status != shown {
			fmt.Fprint(os.Stderr, erase, line.text, status)
		}
		if shown = status; line.printed != nil {
			close(line.printed)
		}
		if len(c.lines) == 0 && c.dropped.Load() > 0 {
			c.logger.Warn("log lines were dropped because standard error was not being read", "lines", c.dropped.Swap(0))
		}
	}
}

func statusLine(stats record.Stats) string {
	if stats.Exchanges+stats.LostExchanges == 0 {
		return "Waiting for the first request"
	}
	line := fmt.Sprintf("%s, %s open, %s", printable.Count(stats.Exchanges, "exchange"), printable.Number(stats.Open), humanize.Bytes(uint64(stats.Bytes)))
	if failed := stats.Outcomes[tape.UpstreamError]; failed > 0 {
		line += ", " + printable.Count(failed, "upstream error")
	}
	if stats.LostBytes > 0 {
		line += ", " + humanize.Bytes(uint64(stats.LostBytes)) + " LOST"
	}
	return line
}

// farewell says where the tape is and what to run next.
func farewell(stats record.Stats, folder string, selective bool) string {
	var text strings.Builder
	switch {
	case stats.Exchanges > 0:
		fmt.Fprintf(&text, "Recorded %s in %s.", printable.Count(stats.Exchanges, "exchange"), folder)
	case stats.LostExchanges == 0 && selective:
		return "Nothing was recorded. Was the client pointed at the proxy, and do --include, --exclude and --sample let its requests in?"
	case stats.LostExchanges == 0:
		return "Nothing was recorded. Was the client pointed at the proxy?"
	default:
		text.WriteString("Nothing was recorded.")
	}
	if cut := stats.Outcomes[tape.Interrupted]; cut > 0 {
		fmt.Fprintf(&text, " Stopping cut %s short.", printable.Number(cut))
	}
	if stats.LostExchanges > 0 {
		fmt.Fprintf(&text, " %s passed unrecorded.", printable.Count(stats.LostExchanges, "exchange"))
	}
	if stats.LostBytes > 0 {
		fmt.Fprintf(&text, " The tape lacks %s of bodies.", humanize.Bytes(uint64(stats.LostBytes)))
	}
	if stats.Exchanges > 0 {
		fmt.Fprintf(&text, " Next:\n  tokentape analyze %[1]s\n  tokentape requests %[1]s", folder)
	}
	return text.String()
}
