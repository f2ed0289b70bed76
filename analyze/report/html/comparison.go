package html

import (
	"context"
	"io"

	"github.com/tokentape/tokentape/analyze/compare"
	"github.com/tokentape/tokentape/analyze/run"
)

type comparison struct {
	Confidence float64           `json:"confidence"`
	Changes    []compare.Change  `json:"changes"`
	Findings   []compare.Finding `json:"findings"`
	Warnings   []string          `json:"warnings"`
	Gates      []compare.Outcome `json:"gates,omitempty"`
}

// Comparison compares the runs of b with those of a, and writes a page that overlays them.
func Comparison(ctx context.Context, w io.Writer, a, b []run.Source, options compare.Options, text bool) (*compare.Result, error) {
	collectors := []*collector{collect(a, text), collect(b, text)}
	result, err := compare.Runs(ctx, a, b, options)
	if err != nil {
		return nil, err
	}
	p := page{Text: text, GroupBy: result.GroupBy, Comparison: &comparison{result.Confidence, result.Changes, result.Findings, []string{}, result.Gates}}
	for _, warning := range result.Warnings {
		p.Comparison.Warnings = append(p.Comparison.Warnings, passage(warning, textLength))
	}
	for _, g := range result.Groups {
		verdicts := map[string]compare.Verdict{}
		for _, c := range g.Changes {
			if c.Verdict == compare.Better || c.Verdict == compare.Worse {
				verdicts[c.Name] = c.Verdict
			}
		}
		p.addGroup(groupData{label(g.Name), []figures{figuresOf(&g.A), figuresOf(&g.B)}, verdicts})
	}
	return result, p.write(w, collectors, &result.A, &result.B)
}
