package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// progress is shared, as standard error is: whatever else prints must clear it first.
var progress = meter{w: os.Stderr, on: term.IsTerminal(int(os.Stderr.Fd())), due: time.Now().Add(time.Second)}

// A meter keeps one line that says how much of the input has been read.
type meter struct {
	w io.Writer

	mu        sync.Mutex
	on, shown bool
	due       time.Time
}

func (m *meter) show(fraction float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); m.on && now.After(m.due) {
		fmt.Fprintf(m.w, "\rReading: %3d%%", int(100*fraction))
		m.shown, m.due = true, now.Add(200*time.Millisecond)
	}
}

// clear erases the line. The next show draws it again.
func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shown {
		fmt.Fprintf(m.w, "\r%*s\r", len("Reading: 100%"), "")
		m.shown = false
	}
}

func (m *meter) stop() {
	m.mu.Lock()
	m.on = false
	m.mu.Unlock()
	m.clear()
}

// afterProgress stops the meter before it writes, for output that may reach the same terminal.
type afterProgress struct{ io.Writer }

func (w afterProgress) Write(p []byte) (int, error) {
	progress.stop()
	return w.Writer.Write(p)
}
