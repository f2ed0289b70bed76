package report

import (
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/printable"
)

// A firstGap is the cause that a tape gives for its first loss outside any exchange, or "".
// Those are in a recorder's own words, so they cannot quote a prompt.
type firstGap string

func (g *firstGap) add(item run.Item) {
	if *g == "" && item.LossesStandAlone {
		*g = firstGap(item.Losses[0].Error)
	}
}

// words returns "" if there is no cause to give.
func (g firstGap) words() string {
	const longest = 250
	return printable.Line(printable.Head(string(g), longest))
}
