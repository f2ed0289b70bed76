package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/report"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/watch"
	"github.com/tokentape/tokentape/formats/input"
)

// These are the terminal's codes.
const (
	enterOwnScreen = "\x1b[?1049h\x1b[?25l"
	leaveOwnScreen = "\x1b[?25h\x1b[?1049l"
	toTopLeft      = "\x1b[H"
	eraseLine      = "\x1b[2K"
)

func (w *watching) showTop(ctx context.Context, source run.Source) error {
	screen := report.Screen{Style: new(output).style(), Folder: source.Paths[0]}
	source.Input.Notify = func(n input.Notice) { screen.Notice = n.Text }
	w.options.ForSnapshots = true
	watcher, err := w.start(ctx, source)
	if err != nil {
		return err
	}
	defer watcher.Close()
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	defer takeTerminal(quit)()

	var snapshot *watch.Snapshot
	for ; ctx.Err() == nil; pause(ctx) {
		watcher.Poll(func(*analyze.Request) {})
		width, height := terminalSize()
		isStale := snapshot == nil || time.Since(snapshot.At) >= openInterval
		if isStale {
			snapshot = watcher.Snapshot()
		}
		if isStale || width != screen.Width || height != screen.Height {
			screen.Width = width
			screen.Height = height
			draw(screen.Lines(snapshot), height)
		}
	}
	return nil
}

func terminalSize() (width, height int) {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// draw overwrites the screen in one write, so that it does not flicker.
func draw(lines []string, height int) {
	lines = append(lines, make([]string, height-len(lines))...)
	fmt.Print(toTopLeft + eraseLine + strings.Join(lines, "\r\n"+eraseLine))
}

// takeTerminal switches to a screen of our own and listens for q. It returns the function that gives the terminal back.
func takeTerminal(quit func()) (giveBack func()) {
	fmt.Print(enterOwnScreen)
	keyboard := int(os.Stdin.Fd())
	before, err := term.MakeRaw(keyboard)
	if err != nil {
		// Without a keyboard, a signal ends the watch.
		return func() { fmt.Print(leaveOwnScreen) }
	}
	go func() {
		const ctrlC, ctrlD = 3, 4
		for keys := bufio.NewReader(os.Stdin); ; {
			if key, err := keys.ReadByte(); err != nil || key == 'q' || key == ctrlC || key == ctrlD {
				quit()
				return
			}
		}
	}()
	return func() {
		_ = term.Restore(keyboard, before)
		fmt.Print(leaveOwnScreen)
	}
}
