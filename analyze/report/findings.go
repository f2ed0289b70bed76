package report

import (
	"context"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/framing"
)

// Findings are a run's findings, grouped by check with the most serious first.
type Findings struct {
	Version  int   `json:"version"`
	Requests int64 `json:"requests"`
	// Unchecked counts exchanges that the checks cannot judge: those in no known
	// dialect, and those with no bytes or with gaps.
	Unchecked int64 `json:"unchecked"`
	// Gaps counts the tape's notes of traffic that it does not hold at all.
	Gaps int64 `json:"gaps"`
	// Excerpts counts the requests that were pasted with parts left out. What they show is checked.
	Excerpts int64           `json:"excerpts"`
	Groups   []*FindingGroup `json:"findings"`
	// Results count the generations or, if the input has none, its other exchanges.
	Results analyze.Counts `json:"results"`
	// Failures leave out those that only an ignored check shows.
	Failures Failures `json:"failures"`

	hasGenerations bool
	// firstUnchecked is the first of a known dialect that says why it could not be checked.
	firstUnchecked *analyze.Request
	firstGap       firstGap
	causes         causeTally
	ignored        []string
	suggester      run.Suggester
}

// A FindingGroup is all that one check found.
type FindingGroup struct {
	analyze.Check
	// Count is the number of requests that have the finding.
	Count int64 `json:"count"`
	// FollowsFrom counts those of them in which it is a consequence, by the id of the cause.
	FollowsFrom map[string]int64 `json:"follows_from"`
	Examples    []Example        `json:"examples"`

	// examplesAsCause are from requests in which it follows from no other finding.
	examplesAsCause []Example
}

// An Example is one request's evidence.
type Example struct {
	File      string `json:"file"`
	Index     int    `json:"index"`
	Exchange  string `json:"exchange"`
	Inference *int   `json:"inference"`
	analyze.Evidence

	name string
}

// Check reads a whole source. It keeps the first few examples of each check that is not ignored.
func Check(ctx context.Context, source run.Source, ignored []string, examples int) (*Findings, error) {
	findings := &Findings{Version: 1, Failures: Failures{}, causes: causeTally{}, ignored: ignored, suggester: source.Suggester()}
	for _, c := range analyze.Checks() {
		if !slices.Contains(ignored, c.ID) {
			findings.Groups = append(findings.Groups, &FindingGroup{Check: c, FollowsFrom: map[string]int64{}, Examples: []Example{}})
		}
	}
	source.Analyze.Evidence = true
	for item, err := range run.Items(ctx, source) {
		if err != nil {
			return nil, err
		}
		if item.LossesStandAlone {
			findings.Gaps += int64(len(item.Losses))
			findings.firstGap.add(item)
		}
		r := item.Request
		if r == nil {
			continue
		}
		findings.Requests++
		findings.addResult(r, ignored)
		findings.addCoverage(r)
		findings.addEvidence(r, ignored, examples)
	}
	findings.Groups = slices.DeleteFunc(findings.Groups, func(g *FindingGroup) bool { return g.Count == 0 })
	return findings, nil
}

// addCoverage counts r if the checks could not see all of it.
func (f *Findings) addCoverage(r *analyze.Request) {
	isKnown := r.Dialect != analyze.UnknownDialect
	switch {
	case isKnown && r.Labels[framing.ExcerptLabel] != "":
		f.Excerpts++
	case len(r.Findings) == 0 && (!isKnown || r.Result == analyze.Interrupted):
		f.Unchecked++
		if isKnown && r.Error != nil && f.firstUnchecked == nil {
			f.firstUnchecked = r
		}
	}
}

func (f *Findings) addResult(r *analyze.Request, ignored []string) {
	// A health check that passes must not hide that every generation failed.
	isGeneration := r.Dialect != analyze.UnknownDialect
	if isGeneration && !f.hasGenerations {
		f.hasGenerations = true
		f.Results = analyze.Counts{}
		f.Failures = Failures{}
	}
	if isGeneration != f.hasGenerations {
		return
	}
	f.Results.Add(r.Result)
	if r.Result == analyze.Failed && !slices.Contains(ignored, r.FailureCause()) {
		f.Failures.add(r)
	}
}

// NoneSucceeded reports whether requests failed and none was ok. It counts as an error.
func (f *Findings) NoneSucceeded() bool { return len(f.Failures) > 0 && f.Results.OK == 0 }

// HasNothingToCheck reports whether there was no generation, and nothing wrong with any other exchange.
func (f *Findings) HasNothingToCheck() bool {
	return !f.hasGenerations && len(f.Groups) == 0 && !f.NoneSucceeded()
}

func (f *Findings) addEvidence(r *analyze.Request, ignored []string, maxExamples int) {
	// What follows from an ignored check stands alone.
	ids := slices.DeleteFunc(checksOf(r.Evidence), func(id string) bool { return slices.Contains(ignored, id) })
	f.causes.add(ids)
	for _, evidence := range r.Evidence {
		if group := f.group(evidence.Check); group != nil {
			group.add(r, evidence, check.CauseOf(evidence.Check, ids), maxExamples)
		}
	}
}

// group returns nil for a check that is ignored.
func (f *Findings) group(id string) *FindingGroup {
	if i := slices.IndexFunc(f.Groups, func(g *FindingGroup) bool { return g.ID == id }); i >= 0 {
		return f.Groups[i]
	}
	return nil
}

func (g *FindingGroup) add(r *analyze.Request, evidence analyze.Evidence, cause string, maxExamples int) {
	example := func() Example { return Example{r.File, r.Index, r.Exchange, r.Inference, evidence, r.Name()} }
	g.Count++
	if len(g.Examples) < maxExamples {
		g.Examples = append(g.Examples, example())
	}
	switch {
	case cause != g.ID:
		g.FollowsFrom[cause]++
	case len(g.examplesAsCause) < maxExamples:
		g.examplesAsCause = append(g.examplesAsCause, example())
	}
}

// Levels are those of checks, the most serious first.
var Levels = []string{"error", "warning", "note"}

// Reach reports whether there is a finding of that level or a more serious one.
func (f *Findings) Reach(level string) bool {
	if f.NoneSucceeded() {
		return slices.Contains(Levels, level)
	}
	return len(f.Groups) > 0 && slices.Index(Levels, f.Groups[0].Level) <= slices.Index(Levels, level)
}
