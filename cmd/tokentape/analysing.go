package main

import (
	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/dialect"
)

// analysing is what the commands that analyse requests have in common.
type analysing struct {
	reading
	options analyze.Options
	tokens  string
}

func (a *analysing) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, &a.options.Dialect, "dialect", "read every exchange as this instead of recognising it", dialect.Names()...)
	addChoiceFlag(cmd, &a.tokens, "tokens", "where nothing counts tokens, estimate them from", "events")
}

func (a *analysing) source(paths []string) run.Source {
	a.options.CountEvents = a.tokens == "events"
	return run.Source{Paths: paths, Input: a.inputOptions(), Analyze: a.options}
}

// status is the result of a command that ended with err.
func (a *analysing) status(err error) error {
	if err != nil {
		return err
	}
	return a.reading.status()
}
