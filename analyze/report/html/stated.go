package html

import (
	"path/filepath"

	"github.com/tokentape/tokentape/analyze"
)

// A statedRun is a benchmark file that has a summary and no requests.
type statedRun struct {
	File    string             `json:"file"`
	Tool    string             `json:"tool"`
	Load    string             `json:"load"`
	More    string             `json:"more"`
	Figures map[string]float64 `json:"figures"`
}

// statedRuns returns as many as a page has groups.
func statedRuns(runs []analyze.BenchmarkRun) (stated []statedRun) {
	for _, run := range runs {
		if !run.SummaryOnly || len(stated) == maxGroups {
			continue
		}
		s := statedRun{File: label(filepath.Base(run.File)), Tool: label(run.Tool), Figures: map[string]float64{}}
		for name, value := range run.Stated {
			s.Figures[label(name)] = value
		}
		if run.Load != nil {
			s.Load = label(*run.Load)
		}
		if run.More != nil {
			s.More = passage(*run.More, messageLength)
		}
		stated = append(stated, s)
	}
	return stated
}
