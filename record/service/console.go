package service

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
)

// A console is the recorder's standard error: a log, and on a terminal a status
// line below it. Writing never blocks, since traffic must not wait for a log.
type console struct {
	out    *os.File
	logger *slog.Logger
	json   bool

	lines   chan consoleLine
	dropped atomic.Int64
	// stats gives the figures of the status line, and is nil while that is off.
	stats atomic.Pointer[func() record.Stats]
}

type consoleLine struct {
	text string
	// printed, if not nil, is closed once the line has been printed.
	printed chan struct{}
}

func newConsole(out *os.File, json, verbose bool) *console {
	c := &console{out: out, json: json, lines: make(chan consoleLine, 1024)}
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if json {
		c.logger = slog.New(slog.NewJSONHandler(c, options))
	} else {
		c.logger = slog.New(slog.NewTextHandler(c, options))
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
	} else if !c.json && term.IsTerminal(int(c.out.Fd())) {
		c.stats.Store(&stats)
	}
	_, _ = c.Write(nil) // an empty line makes print draw the status again
}

// flush waits a moment for what has been written to be printed.
func (c *console) flush() {
	line := consoleLine{printed: make(chan struct{})}
	timeout := time.After(5 * time.Second)
	select {
	case c.lines <- line:
	case <-timeout:
		return
	}
	select {
	case <-line.printed:
	case <-timeout:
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
			status = statusLine((*stats)())
			refresh = time.After(250 * time.Millisecond)
		}
		if shown != "" {
			erase = "\r" + strings.Repeat(" ", len(shown)+len("^C")) + "\r"
		}
		if line.text != "" || status != shown {
			fmt.Fprint(c.out, erase, line.text, status)
		}
		shown = status
		if line.printed != nil {
			close(line.printed)
		}
		if len(c.lines) == 0 && c.dropped.Load() > 0 {
			c.logger.Warn("log lines were dropped because standard error was not being read", "lines", c.dropped.Swap(0))
		}
	}
}
