package html

import (
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/report"
)

// toolData is the run as one benchmark tool would have measured it.
type toolData struct {
	Name    string  `json:"name"`
	Rules   string  `json:"rules"`
	Summary figures `json:"summary"`
	// Differences have numbers and words of our own.
	Differences []definitions.Difference `json:"differences,omitempty"`
}

// toolsOf returns the tool whose figures the whole page has, or else those that stand beside tokentape's.
func toolsOf(summary *report.Summary, choice definitions.Choice) (replacing *toolData, beside []toolData) {
	describe := func(tool *definitions.Tool, f definitions.Figures) toolData {
		return toolData{tool.Name + " " + tool.Version, tool.Rules, figuresOf(&f.Summary), f.Differences}
	}
	if tool := choice.Replacing(); tool != nil {
		return new(describe(tool, summary.Figures)), nil
	}
	for _, tool := range choice.Tools {
		beside = append(beside, describe(tool, summary.ByDefinitions[tool.Name]))
	}
	return nil, beside
}
