package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/packets"
	"github.com/tokentape/tokentape/formats/tape"
)

// reading is what the commands that read tapes have in common.
type reading struct {
	options    analyze.Options
	filter     query.Filter
	incomplete bool
	keyLog     string
	labels     []run.LabelRule
	prices     *analyze.Prices
	sharding   sharding
	// repeated are the words of the flags that suggested commands need too.
	repeated []string
}

// addFlags adds --dialect, --keylog, labels and the filters, which source and exchanges obey.
func (r *reading) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, &r.options.Dialect, "dialect", "read every exchange as this instead of recognising it", dialect.Names()...)
	flags := cmd.Flags()
	f := &r.filter
	now := time.Now()
	r.addRepeatedFlag(cmd, "keylog", "decrypt TLS in packet captures with this SSLKEYLOGFILE `file`; repeat for several", func(path string) error {
		log, err := packets.ReadKeyLog(path)
		r.keyLog += log + "\n"
		return err
	})
	r.addRepeatedFlag(cmd, "label-body", "label requests by a `[name=]key` of their JSON body: tenant=metadata.user_id", appendParsed(&r.labels, run.ParseBodyLabel))
	r.addRepeatedFlag(cmd, "label-header", "label requests by a `[name=]header` that was recorded", appendParsed(&r.labels, run.ParseHeaderLabel))
	r.addRepeatedFlag(cmd, "label-upstream", "given `name=URL`, label the requests that went there upstream=name", appendParsed(&r.labels, run.ParseUpstreamLabel))
	flags.Func("since", "only what started at this `time` or later: 2026-03-01T14:30Z, or an age like 2h", func(text string) (err error) {
		f.Since, err = query.ParseTime(text, now)
		return cmp.Or(err, f.CheckSpan())
	})
	flags.Func("until", "only what started before this `time`", func(text string) (err error) {
		f.Until, err = query.ParseTime(text, now)
		return cmp.Or(err, f.CheckSpan())
	})
	flags.Func("id", "only this `id`: an exchange's, a response's or a request-id header's; repeat for several", appendParsed(&f.IDs, query.ParseID))
	flags.Func("grep", "only if the prompt or reply has this `text` or regular expression", appendParsed(&f.Grep, query.ParsePattern))
	flags.Func("where", "only if this `condition` holds: 'ttft_ms>5000', 'labels.tenant!=a', findings=stall", appendParsed(&f.Where, query.ParseExpression))
	flags.BoolVar(&f.Invert, "invert", false, "take what the filters would leave out")
}

// addRepeatedFlag adds a flag that changes how the input is understood, so that suggested commands must repeat it.
func (r *reading) addRepeatedFlag(cmd *cobra.Command, name, usage string, set func(string) error) {
	cmd.Flags().Func(name, usage, func(text string) error {
		r.repeated = append(r.repeated, "--"+name, text)
		return set(text)
	})
}

// appendParsed is the setter of a flag that may be repeated.
func appendParsed[T any](list *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*list = append(*list, value)
		return err
	}
}

func (r *reading) source(paths []string) run.Source {
	source := run.Source{Paths: paths, Input: r.inputOptions(), Analyze: r.options, Labels: r.labels, Prices: r.prices, Filter: r.filter}
	source.ReadingFlags = r.repeated
	if r.options.Dialect != "" {
		source.ReadingFlags = append([]string{"--dialect", r.options.Dialect}, r.repeated...)
	}
	return source
}

// exchanges yields the exchanges that the filters keep, each valid until the next.
func (r *reading) exchanges(ctx context.Context, paths []string) iter.Seq2[*tape.Exchange, error] {
	return func(yield func(*tape.Exchange, error) bool) {
		defer progress.clear()
		for entry, err := range r.source(paths).Exchanges(ctx) {
			if !yield(entry.Exchange, err) {
				return
			}
		}
	}
}

func (r *reading) inputOptions() input.Options {
	return input.Options{
		Stdin:    os.Stdin,
		Progress: progress.show,
		KeyLog:   r.keyLog,
		Shard:    r.sharding.shard(),
		Notify: func(n input.Notice) {
			r.incomplete = r.incomplete || n.Incomplete
			warn(n.Text)
		},
	}
}

// status is the result of a command that ran to its end.
func (r *reading) status() error {
	if r.incomplete {
		return exitIncomplete
	}
	return nil
}

func needPaths(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("%s needs a tape, a folder, a saved response or - to read; see %s --help", cmd.Name(), cmd.CommandPath())
	}
	return nil
}
