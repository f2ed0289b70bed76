package main

import (
	"context"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/store"
)

func readPrices(ctx context.Context, path string) (*analyze.Prices, error) {
	file, err := store.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := store.OpenText(file, file.Size())
	if err != nil {
		return nil, err
	}
	return analyze.ReadPrices(text.Reader())
}

func (a *analysing) warnOfMissingPrices() {
	const shown = 5
	missing := a.prices.Missing()
	for _, line := range missing[:min(len(missing), shown)] {
		warn("--prices has " + line + ", so the cost of those requests is unknown")
	}
	if len(missing) > shown {
		warn("--prices lacks " + printable.Count(len(missing)-shown, "more price"))
	}
}
