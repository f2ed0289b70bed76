package report

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/formats/excerpt"
	"github.com/tokentape/tokentape/formats/printable"
)

// Findings are a run's findings, grouped by check with the most serious first.
type Findings struct {
	Version  int   `json:"version"`
	Requests int64 `json:"requests"`
	// Unchecked counts exchanges that the checks cannot judge: those in no known
	// dialect, and those with no bytes or with gaps.
	Unchecked int64 `json:"unchecked"`
	// Excerpts counts the requests that were pasted with parts left out. What they show is checked.
	Excerpts int64           `json:"excerpts"`
	Groups   []*FindingGroup `json:"findings"`
	// Results count the generations or, if the input has none, its other exchanges.
	Results analyze.Counts `json:"results"`
	// Failures leave out those that only an ignored check shows.
	Failures Failures `json:"failures"`

	hasGenerations bool
}

// A FindingGroup is all that one check found.
type FindingGroup struct {
	analyze.Check
	// Count is the number of requests that have the finding.
	Count    int64     `json:"count"`
	Examples []Example `json:"examples"`
}

// An Example is one request's evidence.
type Example struct {
	File      string `json:"file"`
	Index     int    `json:"index"`
	Exchange  string `json:"exchange"`
	Inference *int   `json:"inference"`
	analyze.Evidence

	command string
}

// Check reads a whole source. It keeps the first few examples of each check that is not ignored.
func Check(ctx context.Context, source run.Source, ignored []string, examples int) (*Findings, error) {
	findings := &Findings{Version: 1, Failures: Failures{}}
	groups := map[string]*FindingGroup{}
	for _, c := range analyze.Checks() {
		if !slices.Contains(ignored, c.ID) {
			groups[c.ID] = &FindingGroup{Check: c, Examples: []Example{}}
			findings.Groups = append(findings.Groups, groups[c.ID])
		}
	}
	source.Analyze.Evidence = true
	for r, err := range run.Requests(ctx, source) {
		if err != nil {
			return nil, err
		}
		findings.Requests++
		findings.addResult(r, ignored)
		findings.addCoverage(r)
		for _, evidence := range r.Evidence {
			if group := groups[evidence.Check]; group != nil {
				group.add(r, evidence, examples)
			}
		}
	}
	findings.Groups = slices.DeleteFunc(findings.Groups, func(g *FindingGroup) bool { return g.Count == 0 })
	return findings, nil
}

// addCoverage counts r if the checks could not see all of it.
func (f *Findings) addCoverage(r *analyze.Request) {
	isKnown := r.Dialect != analyze.UnknownDialect
	switch {
	case isKnown && r.Labels[excerpt.Label] != "":
		f.Excerpts++
	case len(r.Findings) == 0 && (!isKnown || r.Result == analyze.Interrupted):
		f.Unchecked++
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

func (g *FindingGroup) add(r *analyze.Request, evidence analyze.Evidence, maxExamples int) {
	g.Count++
	if len(g.Examples) < maxExamples {
		g.Examples = append(g.Examples, Example{r.File, r.Index, r.Exchange, r.Inference, evidence, ShowCommand(r)})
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

// WriteText writes each group with its examples, and a closing count.
func (f *Findings) WriteText(w io.Writer, style Style) {
	f.Failures.writeText(w, style)
	kinds := map[string]int{}
	for _, group := range f.Groups {
		kinds[group.Level]++
		fmt.Fprintf(w, "%s: %s (%s)\n", style.level(group.Level, group.Level+" "+group.ID), group.Summary, printable.Count(group.Count, "request"))
		examples := group.Examples
		if group.Level == "note" {
			examples = examples[:min(len(examples), 1)]
		}
		for _, example := range examples {
			fmt.Fprintf(w, "\n  %s\n", style.bold(example.command))
			writeEvidence(w, "    ", example.Evidence, true)
		}
		fmt.Fprintln(w)
		writeLabelled(w, "  ", "Whose", group.Blame)
		writeLabelled(w, "  ", "Fix", group.Remedy)
		fmt.Fprintln(w)
	}

	var found []string
	for _, level := range Levels {
		if kinds[level] > 0 {
			found = append(found, printable.Count(kinds[level], "kind")+" of "+level)
		}
	}
	if len(found) == 0 {
		found = []string{"no findings"}
	}
	fmt.Fprintf(w, "Checked %s: %s.\n", printable.Count(f.Requests-f.Unchecked, "request"), strings.Join(found, ", "))
	switch {
	case f.NoneSucceeded():
		failures := f.Failures.counts()
		fmt.Fprintf(w, "%s %s: %s.\n", style.level("error", "No request succeeded."), printable.Number(totalFailed(failures))+" failed", failuresLine(failures))
	case f.Results.Failed+f.Results.Cancelled > 0:
		fmt.Fprintf(w, "Results: %s.\n", results(f.Results))
	}
	if f.Excerpts > 0 {
		fmt.Fprintf(w, "A fault in what was left out of %s would not show.\n", printable.Count(f.Excerpts, "excerpt"))
	}
	if f.Unchecked > 0 {
		fmt.Fprintf(w, "Could not check %s in no known dialect or not recorded in full; tokentape requests lists them.\n", printable.Count(f.Unchecked, "exchange"))
	}
}

func writeEvidence(w io.Writer, indent string, e analyze.Evidence, withPlace bool) {
	place := ""
	if withPlace && e.Event != nil {
		place = fmt.Sprint("event ", *e.Event)
		if e.Time != nil {
			place += " at " + figure(e.Time) + " ms"
		}
		place += ": "
	}
	fmt.Fprintln(w, indent+place+printable.Line(e.Message))
	if e.Excerpt != nil {
		fmt.Fprintln(w, indent+printable.Line(*e.Excerpt))
	}
	if r := e.Readings; r != nil {
		fmt.Fprintln(w, indent+"a client that appends gets  "+printable.Quote(r.Appending))
		fmt.Fprintln(w, indent+"one that keeps the last     "+printable.Quote(r.KeepingLast))
		fmt.Fprintln(w, indent+"the server meant            "+printable.Quote(r.Meant))
	}
}
