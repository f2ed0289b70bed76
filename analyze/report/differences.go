package report

import (
	"fmt"
	"io"

	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/formats/printable"
)

// writeDifferences sets tokentape's figures beside those of the tool whose definitions replace them.
func (s *Summary) writeDifferences(out *sheet) {
	if len(s.Differences) == 0 {
		return
	}
	t := table{align: "lrrl"}
	t.add("Figure", s.Definitions, definitions.Own, "why "+s.Definitions+" differs")
	for _, d := range s.Differences {
		t.add(d.Figure, namedFigure(d.Figure, d.Tool), namedFigure(d.Figure, d.Tokentape), printable.Line(d.Reason))
	}
	out.table(t)
}

func isCount(name string) bool {
	return name == "ok" || name == "input_tokens" || name == "output_tokens"
}

// namedFigure formats the figure that has this name in a summary.
func namedFigure(name string, value *float64) string {
	if value != nil && (isCount(name) || name == "concurrency.peak") {
		return printable.Number(int64(*value))
	}
	return figure(value)
}

// countDifferences says in sentences where a tool's counts of ok requests and of tokens are not tokentape's.
func countDifferences(f *definitions.Figures) (lines []string) {
	for _, d := range f.Differences {
		if isCount(d.Figure) {
			lines = append(lines, fmt.Sprintf("%s: %s by %s and %s by %s: %s.", d.Figure,
				namedFigure(d.Figure, d.Tool), f.Definitions, namedFigure(d.Figure, d.Tokentape), definitions.Own, printable.Line(d.Reason)))
		}
	}
	return lines
}

func writeCountDifferences(w io.Writer, f *definitions.Figures) {
	for _, line := range countDifferences(f) {
		fmt.Fprintln(w, line)
	}
}
