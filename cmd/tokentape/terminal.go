package main

import (
	"os"

	"golang.org/x/term"

	"github.com/tokentape/tokentape/analyze/report"
)

func (o *output) onTerminal() bool { return o.isStdout() && term.IsTerminal(int(os.Stdout.Fd())) }

// style colours results only on a terminal, and never under NO_COLOR.
func (o *output) style() report.Style {
	return report.Style{Colour: o.onTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
