package report

import (
	"context"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/group"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/tally"
)

// A Summary is a run's figures, with an example of each finding. All formats render this one value.
type Summary struct {
	tally.Figures
	GroupBy []string `json:"group_by,omitzero"`
	Groups  []Group  `json:"groups,omitzero"`
	// ByDefinitions has the figures again as each of several tools would give them.
	ByDefinitions map[string]tally.Figures `json:"by_definitions,omitzero"`

	options  Options
	examples map[string]*analyze.Request
}

// A Group is the figures of the requests that share a key.
type Group struct {
	group.Identity
	tally.Figures
}

// Options add to a summary. The zero value gives the usual one.
type Options struct {
	Percentiles []float64
	Goodput     tally.Limits
	GroupBy     group.By
	// Tools are shown beside tokentape's own figures if SideBySide is set; otherwise the one tool's replace them.
	Tools      []*definitions.Tool
	SideBySide bool
	// PeakOutput is for [Summary.WriteVLLM].
	PeakOutput bool
}

// Summarize reads a whole source.
func Summarize(ctx context.Context, source run.Source, options Options) (*Summary, error) {
	s := summarizer{options: options, examples: map[string]*analyze.Request{}}
	s.main = tally.Options{Percentiles: options.Percentiles, Goodput: options.Goodput, PeakOutput: options.PeakOutput}
	for _, tool := range options.Tools {
		if !options.SideBySide {
			s.main.Tool = tool
			break
		}
		theirs := s.main
		theirs.Tool = tool
		s.byTool = append(s.byTool, tally.New(theirs))
	}
	if s.all, s.groups.By = tally.New(s.main), options.GroupBy; options.GroupBy.NeedsStart() {
		source.Start = &s.start
	}
	definitions.Observe(&source, options.Tools, !options.SideBySide, s.addDefinitions)
	if err := source.Each(ctx, s.add, s.all.AddLoss); err != nil {
		return nil, err
	}
	return s.summary(), nil
}

type summarizer struct {
	options  Options
	main     tally.Options
	all      *tally.Tally
	byTool   []*tally.Tally
	groups   group.Set[*tally.Tally]
	examples map[string]*analyze.Request
	start    time.Time
	// own is the request that is added next, as tokentape measures it, if a tool is measuring too.
	own *analyze.Request
}

func (s *summarizer) addDefinitions(own *analyze.Request, theirs []analyze.Request) {
	s.own = own
	for i, t := range s.byTool {
		t.Add(&theirs[i], own)
	}
}

func (s *summarizer) add(r *analyze.Request) error {
	if s.main.Tool == nil {
		s.own = r
	}
	s.all.Add(r, s.own)
	for _, id := range r.Findings {
		if s.examples[id] == nil {
			s.examples[id] = r
		}
	}
	if s.groups.By == nil || r.Dialect == analyze.UnknownDialect {
		return nil
	}
	g, err := s.groups.Of(r, s.start)
	if err != nil {
		return err
	}
	if g.Value == nil {
		g.Value = tally.New(s.main)
	}
	g.Value.LimitSamples(s.groups.SampleLimit())
	g.Value.Add(r, s.own)
	return nil
}

func (s *summarizer) summary() *Summary {
	out := &Summary{Figures: s.all.Figures(), GroupBy: s.options.GroupBy.Names(), options: s.options, examples: s.examples}
	for _, g := range s.groups.Sorted() {
		out.Groups = append(out.Groups, Group{g.Identity(), g.Value.Figures()})
	}
	if s.byTool != nil {
		out.ByDefinitions = map[string]tally.Figures{}
	}
	for _, t := range s.byTool {
		figures := t.Figures()
		figures.Lost, figures.Losses = out.Lost, out.Losses
		out.ByDefinitions[figures.Definitions] = figures
	}
	return out
}
