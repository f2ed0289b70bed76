package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// analysing is what the commands that analyse requests have in common.
type analysing struct {
	reading
	tokens      string
	tokenizers  []string
	skip        run.Skip
	definitions definitions.Choice
}

func (a *analysing) addFlags(cmd *cobra.Command) {
	a.reading.addFlags(cmd)
	addChoiceFlag(cmd, &a.tokens, "tokens", "where nothing counts tokens, estimate them from", "events")
	cmd.Flags().StringArrayVar(&a.tokenizers, "tokenizer", nil,
		"count missing tokens with `[MODEL=]X`: a tokenizer.json, its folder, a Hugging Face name, a tiktoken encoding, auto or none")
	cmd.Flags().Func("prices", "work out costs with this `file`, in the form of LiteLLM's prices", func(path string) (err error) {
		a.prices, err = readPrices(cmd.Context(), path)
		return err
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		a.options.Tokenizers, err = analyze.LoadTokenizers(cmd.Context(), a.tokenizers, warn)
		return err
	}
}

func (a *analysing) addSkipFlag(cmd *cobra.Command) {
	cmd.Flags().Func("skip", "leave out a `warm-up`: the first requests (10) or seconds (30s) of a run", func(text string) (err error) {
		a.skip, err = run.ParseSkip(text)
		return err
	})
}

// addReportFlags adds what analyze and compare share.
func addReportFlags(cmd *cobra.Command, percentiles *[]float64, by *query.GroupBy) {
	cmd.Flags().Func("percentiles", "show this `list` of percentiles: 50,99,99.9", func(list string) error {
		for word := range strings.SplitSeq(list, ",") {
			percent, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(word), "p"), 64)
			inRange := percent >= 0 && percent <= 100
			if err != nil || !inRange {
				return errors.New("give numbers from 0 to 100, with commas between them")
			}
			*percentiles = append(*percentiles, percent)
		}
		slices.Sort(*percentiles)
		*percentiles = slices.Compact(*percentiles)
		return nil
	})
	cmd.Flags().Func("group-by", "add a row for each value of this `key`: model, path, file, labels.NAME, time:1h, elapsed:30s, stages, stages:60s,120s", by.Add)
}

func (a *analysing) source(paths []string) run.Source {
	a.options.CountEvents = a.tokens == "events"
	source := a.reading.source(paths)
	source.Skip = a.skip
	source.Definitions = a.definitions
	return source
}

// status is the result of a command that ended with err.
func (a *analysing) status(err error) error {
	if err := cmp.Or(err, a.options.Tokenizers.Err()); err != nil {
		return err
	}
	for _, model := range a.options.Tokenizers.Unused() {
		warn("--tokenizer: no request has the model " + printable.Quote(model) + "; tokentape requests shows their models")
	}
	a.warnOfMissingPrices()
	return a.reading.status()
}

// verdict is like status, for a command that looks for something. Finding it outranks damaged input.
func (a *analysing) verdict(err error, found bool) error {
	err = a.status(err)
	if found && (err == nil || errors.Is(err, exitIncomplete)) {
		return exitFound
	}
	return err
}

// formatFromExtension sets --format, unless it was given, if the output's name tells one that the command has.
func formatFromExtension(cmd *cobra.Command, out output) {
	flag := cmd.Flags().Lookup("format")
	if flag.Changed {
		return
	}
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out.path), "."))
	format := cmp.Or(formatsByExtension[extension], extension)
	if flag.Value.Set(format) != nil && format == "json" {
		_ = flag.Value.Set("jsonl") // any other extension leaves the default
	}
}

// formatsByExtension has the extensions that are not the name of their format.
var formatsByExtension = map[string]string{"md": "markdown", "arrows": "arrow", "xml": "junit"}
