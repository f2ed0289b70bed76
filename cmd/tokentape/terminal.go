package main

import (
	"os"

	"golang.org/x/term"

	"github.com/tokentape/tokentape/analyze/report"
)

// style colours results only on a terminal, and never under NO_COLOR.
func (o *output) style() report.Style {
	return report.Style{Colour: o.isStdout() && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
