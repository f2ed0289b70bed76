package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// analysing is what the commands that analyse requests have in common.
type analysing struct {
	reading
	tokens     string
	tokenizers []string
}

func (a *analysing) addFlags(cmd *cobra.Command) {
	a.reading.addFlags(cmd)
	addChoiceFlag(cmd, &a.tokens, "tokens", "where nothing counts tokens, estimate them from", "events")
	cmd.Flags().StringArrayVar(&a.tokenizers, "tokenizer", nil,
		"count missing tokens with `[MODEL=]X`: a tokenizer.json, its folder, a Hugging Face name, a tiktoken encoding, auto or none")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		a.options.Tokenizers, err = analyze.LoadTokenizers(cmd.Context(), a.tokenizers, warn)
		return err
	}
}

func (a *analysing) source(paths []string) run.Source {
	a.options.CountEvents = a.tokens == "events"
	return a.reading.source(paths)
}

// status is the result of a command that ended with err.
func (a *analysing) status(err error) error {
	if err := cmp.Or(err, a.options.Tokenizers.Err()); err != nil {
		return err
	}
	for _, model := range a.options.Tokenizers.Unused() {
		warn("--tokenizer: no request has the model " + printable.Quote(model) + "; tokentape requests shows their models")
	}
	return a.reading.status()
}

// formatFromExtension sets --format, unless it was given, if the output's name tells one that the command has.
func formatFromExtension(cmd *cobra.Command, out output) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out.path), "."))
	if flag := cmd.Flags().Lookup("format"); !flag.Changed {
		_ = flag.Value.Set(cmp.Or(map[string]string{"md": "markdown", "arrows": "arrow"}[extension], extension))
	}
}
