package report

import (
	"context"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/definitions"
	"github.com/tokentape/tokentape/analyze/internal/check"
	"github.com/tokentape/tokentape/analyze/query"
	"github.com/tokentape/tokentape/analyze/run"
)

// A Summary is a run's figures, with an example of each finding. All formats render this one value.
type Summary struct {
	definitions.Figures
	GroupBy []string `json:"group_by,omitzero"`
	Groups  []Group  `json:"groups,omitzero"`
	// ByDefinitions has the figures again as each of several tools would give them.
	ByDefinitions map[string]definitions.Figures `json:"by_definitions,omitzero"`

	options Options
	choice  definitions.Choice
	causes  causeTally
	// examples has, for each check, the first request in which it is a cause.
	examples  map[string]*analyze.Request
	firstGap  firstGap
	suggester run.Suggester
}

// A Group is the figures of the requests that share a key.
type Group struct {
	query.Identity
	// Condition picks the group's requests with --where. It is "" if none can.
	Condition string `json:"-"`
	// ArrivalRate is the requests that started each second, whatever became of them, in a group that is a window of time.
	ArrivalRate *float64 `json:"arrival_rate,omitzero"`
	// Stage is set for a group that is a stage of a sweep.
	*query.Stage
	definitions.Figures
}

// Options add to a summary. The zero value gives the usual one.
type Options struct {
	Percentiles []float64
	Goodput     query.Limits
	GroupBy     query.GroupBy
	// PeakOutput is for [Summary.WriteVLLM].
	PeakOutput bool
}

// Summarize reads a whole source.
func Summarize(ctx context.Context, source run.Source, options Options) (*Summary, error) {
	summarizer, source := NewSummarizer(options, source)
	for item, err := range run.Items(ctx, source) {
		if err != nil {
			return nil, err
		}
		if err := summarizer.Add(item); err != nil {
			return nil, err
		}
	}
	return summarizer.Summary(), nil
}

// A Summarizer builds a Summary from the items of a run, for a consumer that wants more of them besides.
type Summarizer struct {
	options   Options
	choice    definitions.Choice
	hasPrices bool
	suggester run.Suggester

	all        *definitions.Tally
	sideBySide []*definitions.Tally
	groups     query.Groups[*definitions.Tally]
	causes     causeTally
	examples   map[string]*analyze.Request
	firstGap   firstGap
}

// NewSummarizer also returns the source as it must be read.
func NewSummarizer(options Options, source run.Source) (*Summarizer, run.Source) {
	choice := source.Definitions
	s := &Summarizer{options: options, choice: choice, hasPrices: source.Prices != nil, causes: causeTally{}, examples: map[string]*analyze.Request{}}
	s.suggester = source.Suggester()
	s.all = s.newTally(choice.Replacing())
	s.all.FindsDifferences = true
	s.groups.By = options.GroupBy
	if choice.SideBySide {
		for _, tool := range choice.Tools {
			tally := s.newTally(tool)
			tally.FindsDifferences = true
			s.sideBySide = append(s.sideBySide, tally)
		}
	}
	source.NeedsConversations = true
	return s, source.GroupedBy(options.GroupBy)
}

func (s *Summarizer) newTally(tool *definitions.Tool) *definitions.Tally {
	return &definitions.Tally{
		Tally:           analyze.Tally{Percentiles: s.options.Percentiles, GoodputLimits: s.options.Goodput, HasPrices: s.hasPrices},
		Tool:            tool,
		FindsPeakOutput: s.options.PeakOutput,
	}
}

// Add takes in an item, unless it is not chosen. It fails if there get to be too many groups.
func (s *Summarizer) Add(item run.Item) error {
	if !item.Chosen {
		return nil
	}
	s.firstGap.add(item)
	for _, loss := range item.Losses {
		s.all.AddLoss(loss)
		for _, tally := range s.sideBySide {
			tally.AddLoss(loss)
		}
	}
	if item.SummaryOnly != nil {
		s.all.AddSummaryOnlyRun(item.SummaryOnly)
	}
	r := item.Request
	if r == nil {
		return nil
	}
	s.all.Add(r, item.Own)
	for i, tally := range s.sideBySide {
		tally.Add(item.ByTool[i], item.Own)
	}
	s.causes.add(r.Findings)
	for _, id := range r.Findings {
		if s.examples[id] == nil && check.CauseOf(id, r.Findings) == id {
			s.examples[id] = r
		}
	}
	if r.Dialect == analyze.UnknownDialect {
		return nil
	}
	if s.groups.By == nil {
		return nil
	}
	return s.addToGroup(item)
}

func (s *Summarizer) addToGroup(item run.Item) error {
	g, err := s.groups.Of(item.Request, item.Outline)
	if err != nil {
		return err
	}
	if g.Value == nil {
		g.Value = s.newTally(s.choice.Replacing())
	}
	g.Value.SampleLimit = s.groups.SampleLimit()
	g.Value.Add(item.Request, item.Own)
	return nil
}

// Summary describes what has been added.
func (s *Summarizer) Summary() *Summary {
	out := &Summary{Figures: s.all.Figures(), GroupBy: s.options.GroupBy.Names(), options: s.options, choice: s.choice, causes: s.causes, examples: s.examples}
	out.suggester = s.suggester
	out.firstGap = s.firstGap
	for _, g := range s.groups.Sorted() {
		group := Group{Identity: g.Identity(), Condition: g.Condition(), Stage: g.Stage(), Figures: g.Value.Figures()}
		if width := g.Width(); width > 0 {
			group.ArrivalRate = new(float64(group.Requests.Total) / width.Seconds())
		}
		out.Groups = append(out.Groups, group)
	}
	if s.sideBySide != nil {
		out.ByDefinitions = map[string]definitions.Figures{}
	}
	for _, tally := range s.sideBySide {
		out.ByDefinitions[tally.Tool.Name] = tally.Figures()
	}
	return out
}
