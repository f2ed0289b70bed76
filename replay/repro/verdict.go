package repro

import (
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/formats/tape"
)

// A verdict is what the analyzer makes of an exchange.
type verdict struct {
	dialect, text                 string
	failed, cumulative, hasOutput bool
	// checks are all that it fails; faults leave out the notes, which are about legal things.
	checks []string
	faults []analyze.Evidence
}

func judge(x *tape.Exchange) verdict {
	analyzer, _ := analyze.New(analyze.Options{Text: true, Evidence: true}) // these options are valid
	checks := analyze.Checks()
	v := verdict{dialect: analyze.UnknownDialect}
	for _, r := range analyzer.Requests(x) {
		if r.Content != nil {
			v.text += r.Text
			v.hasOutput = v.hasOutput || r.Text+r.Reasoning+r.Refusal != "" || len(r.ToolCalls)+len(r.Tensors) > 0
		}
		v.dialect, v.checks = r.Dialect, append(v.checks, r.Findings...)
		v.failed, v.cumulative = v.failed || r.Result == analyze.Failed, v.cumulative || r.Mode == "cumulative"
		for _, e := range r.Evidence {
			if slices.ContainsFunc(checks, func(c analyze.Check) bool { return c.ID == e.Check && c.Level != "note" }) {
				v.faults = append(v.faults, e)
			}
		}
	}
	return v
}

// addsFaultTo reports whether v has a fault that other lacks. Having lost all its output counts as one.
func (v verdict) addsFaultTo(other verdict) bool {
	return other.hasOutput && !v.hasOutput ||
		slices.ContainsFunc(v.faults, func(e analyze.Evidence) bool { return !slices.Contains(other.checks, e.Check) })
}
