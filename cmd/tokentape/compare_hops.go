package main

import (
	"context"
	"errors"
	"io"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/report"
)

func (c *comparing) compareHops(ctx context.Context, outer, inner []string) error {
	if c.format == "html" {
		return errors.New("--hops has no HTML report; use --format text, markdown or json")
	}
	return c.out.write(func(w io.Writer) error {
		gateway, err := compare.Hops(ctx, c.in.source(outer), c.in.source(inner), c.options.Percentiles)
		if err != nil {
			return err
		}
		switch c.format {
		case "json":
			return report.JSON(w, gateway)
		case "markdown":
			report.HopsMarkdown(w, gateway)
		default:
			report.HopsText(w, c.out.style(), gateway)
		}
		return nil
	})
}
