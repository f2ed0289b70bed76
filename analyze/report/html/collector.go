package html

import (
	"fmt"
	"math"
	"strings"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/printable"
)

// A collector keeps what a page shows of one run, or of one side of a comparison, beyond its summary.
type collector struct {
	name string
	runs int
	text bool
	// chosenBy are the filters and the warm-up, as flags.
	chosenBy  string
	suggester run.Suggester

	ttft, tpot, itl, e2e histogram
	// byPrompt holds TTFT by half-octave of prompt length.
	byPrompt map[int]*promptBand
	timeline timeline
	causes   map[string]int64
	models   modelCounts
	listing  listing
}

type promptBand struct {
	tokens float64 // the sum
	ttft   histogram
}

// maxNames bounds the models and the causes of failure that are counted by name.
const maxNames = 50

// newCollector prepares for the items of these sources.
func newCollector(sources []run.Source, text bool) *collector {
	var paths []string
	for _, source := range sources {
		paths = append(paths, source.Paths...)
	}
	c := &collector{name: nameOf(paths), runs: len(sources), text: text, byPrompt: map[int]*promptBand{}, causes: map[string]int64{}}
	c.describeSource(sources[0])
	return c
}

func (c *collector) describeSource(source run.Source) {
	c.chosenBy = passage(run.ShellWords(source.ChoosingFlags(c.text)...), textLength)
	c.suggester = source.Suggester()
}

func nameOf(paths []string) string {
	const shown = 2
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		if path == "-" {
			path = "standard input"
		}
		names = append(names, printable.Tail(printable.Line(path), 80))
	}
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(paths)-shown)
	}
	return strings.Join(names, ", ")
}

// isShown leaves out health checks and the like, unless something is wrong with them.
func isShown(r *analyze.Request) bool {
	return r.Dialect != analyze.UnknownDialect || len(r.Findings) > 0
}

// traceIfListed runs on the workers. Few requests are listed, so the others get no trace.
func (c *collector) traceIfListed(g analyze.Generation) *trace {
	if !isShown(g.Request) || !c.listing.wants(claimsOf(g.Request)) {
		return nil
	}
	return newTrace(stream.Of(g), c.text)
}

// add takes in an item of the source at that position.
func (c *collector) add(item run.Mapped[*trace], source int) {
	r := item.Request
	if r == nil || !item.Chosen || !isShown(r) {
		return
	}
	if claims := claimsOf(r); c.listing.wants(claims) {
		c.listing.add(&entry{claims: claims, row: rowOf(r, c.text, c.suggester), trace: item.Kept})
	}
	if r.Dialect == analyze.UnknownDialect {
		return
	}
	// Repeats of a run may be days apart, so only the first is on the timeline.
	if source == 0 {
		c.timeline.add(r)
	}
	c.models.add(r, &item.Outline.Models)
	if r.Result == analyze.Failed {
		countName(c.causes, r.FailureCause())
	}
	if r.Result != analyze.OK {
		return
	}
	c.ttft.addKnown(r.TTFT)
	c.tpot.addKnown(r.TPOT)
	c.e2e.addKnown(r.E2E)
	for _, gap := range r.ITL {
		c.itl.add(gap)
	}
	if r.TTFT != nil && r.InputTokens != nil && *r.InputTokens > 0 {
		tokens := float64(*r.InputTokens)
		band := ensure(c.byPrompt, int(2*math.Log2(tokens)))
		band.tokens += tokens
		band.ttft.add(*r.TTFT)
	}
}

func countName(counts map[string]int64, name string) {
	if counts[name] == 0 && len(counts) >= maxNames {
		name = "others"
	}
	counts[name]++
}

func ensure[K comparable, V any](values map[K]*V, key K) *V {
	if values[key] == nil {
		values[key] = new(V)
	}
	return values[key]
}

type runData struct {
	Name       string               `json:"name"`
	Runs       int                  `json:"runs"`
	Summary    figures              `json:"summary"`
	Caveats    []string             `json:"caveats,omitempty"`
	Stated     []statedRun          `json:"stated,omitempty"`
	ChosenBy   string               `json:"chosen_by,omitempty"`
	Models     []*modelData         `json:"models"`
	Causes     map[string]int64     `json:"causes"`
	Histograms map[string]histogram `json:"histograms"`
	ByPrompt   []promptPoint        `json:"by_prompt"`
	Timeline   *timelineData        `json:"timeline"`
	listingData
}

type promptPoint struct {
	N      int64    `json:"n"`
	Tokens float64  `json:"tokens"`
	TTFT   *float64 `json:"ttft"`
}

func (c *collector) data(summary *analyze.Summary, budget int) (runData, error) {
	listed, err := c.listing.data(budget)
	data := runData{
		Name: c.name, Runs: c.runs, Summary: figuresOf(summary), Caveats: benchmarkCaveats(summary.Benchmarks),
		ChosenBy: c.chosenBy, Models: c.models.data(), Causes: c.causes, Timeline: c.timeline.data(), listingData: listed, ByPrompt: []promptPoint{},
		Stated:     statedRuns(summary.Benchmarks),
		Histograms: map[string]histogram{"ttft": c.ttft, "tpot": c.tpot, "itl": c.itl, "e2e": c.e2e},
	}
	for _, key := range sortedKeys(c.byPrompt) {
		band := c.byPrompt[key]
		data.ByPrompt = append(data.ByPrompt, promptPoint{band.ttft.counts.N(), band.tokens / float64(band.ttft.counts.N()), band.ttft.percentile(50)})
	}
	return data, err
}
