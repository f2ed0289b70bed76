package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
	"github.com/tokentape/tokentape/analyze/run"
)

// A Gateway is what lies between two tapes: the outer of its clients, and the inner of its upstream.
type Gateway struct {
	Version int     `json:"version"`
	Outer   HopSide `json:"outer"`
	Inner   HopSide `json:"inner"`

	// Paired counts outer requests. PairedByID are those of them that shared an id, and Retried those with several inner ones.
	Paired     int64 `json:"paired"`
	PairedByID int64 `json:"paired_by_id"`
	Retried    int64 `json:"retried"`
	OnlyOuter  int64 `json:"only_outer"`
	OnlyInner  int64 `json:"only_inner"`
	// Changed counts the pairs by what differs. It always has text, finish_reason, usage and mode.
	Changed map[string]int64 `json:"changed"`
	// RequestChanged counts the pairs by the part of the request that the gateway did not pass on as it came.
	RequestChanged map[string]int64 `json:"request_changed"`

	// These are the outer time less its pair's, so they include earlier attempts.
	AddedTTFT analyze.Distribution `json:"added_ttft_ms"`
	AddedE2E  analyze.Distribution `json:"added_e2e_ms"`

	// Findings has the most serious first.
	Findings []HopFinding `json:"findings"`
	// Examples has a few for each key of Changed and RequestChanged, and for retried, only_outer and only_inner.
	Examples map[string][]Example `json:"examples"`
	Warnings []string             `json:"warnings"`

	Suggester run.Suggester `json:"-"`
}

// A HopSide describes one of the two tapes.
type HopSide struct {
	Paths    []string       `json:"paths"`
	Requests analyze.Counts `json:"requests"`
	// TTFT covers the paired requests that had output.
	TTFT analyze.Distribution `json:"ttft_ms"`
	// Unpaired counts the requests without a pair by how they ended: a result, or the cause of a failure.
	Unpaired map[string]int64 `json:"unpaired"`
}

// A HopFinding counts the requests that failed a check, by who is to blame.
type HopFinding struct {
	ID    string `json:"id"`
	Level string `json:"level"`
	// Gateway counts those on the outer side alone, Upstream those on both, and Hidden those that the gateway did not pass on.
	Gateway  int64 `json:"gateway"`
	Upstream int64 `json:"upstream"`
	Hidden   int64 `json:"hidden"`
	// Example is one of the gateway's, if there is such.
	Example Example `json:"example"`
}

// An Example is a pair, or a request that has none.
type Example struct {
	Outer *Place `json:"outer"`
	Inner *Place `json:"inner"`
	// Difference gives the outer side first. It is "" where it would quote words.
	Difference string `json:"difference"`
}

// The keys of a [Gateway]'s Changed and Examples, besides the aspects of a reply.
const (
	Text      = "text"
	Reasoning = "reasoning"
	ToolCalls = "tool_calls"
	Ending    = "result"
	Retried   = "retried"
	OnlyOuter = "only_outer"
	OnlyInner = "only_inner"
)

const mostExamples = 3

// Hops pairs the requests on the two sides of a gateway, and says what it did to them.
func Hops(ctx context.Context, outerSource, innerSource run.Source, percentiles []float64) (*Gateway, error) {
	outer, outerLosses, err := readHops(ctx, outerSource)
	if err != nil {
		return nil, err
	}
	inner, innerLosses, err := readHops(ctx, innerSource)
	if err != nil {
		return nil, err
	}
	g, err := gatewayOf(outer, inner, percentiles)
	if err != nil {
		return nil, err
	}
	g.Suggester = outerSource.Suggester()
	g.Outer.Paths = outerSource.Paths
	g.Inner.Paths = innerSource.Paths
	if outerLosses+innerLosses > 0 {
		g.Warnings = append(g.Warnings, "A recorder lost some traffic, so a request without a pair may have had one.")
	}
	return g, nil
}

// gatewayTally builds a Gateway.
type gatewayTally struct {
	Gateway
	outerTTFT, innerTTFT, addedTTFT, addedE2E stats.Distribution
	findings                                  map[string]*HopFinding
}

func gatewayOf(outer, inner []*hop, percentiles []float64) (*Gateway, error) {
	outer = sortedBy(outer, startOf)
	inner = sortedBy(inner, startOf)
	pairHops(outer, inner)
	if !slices.ContainsFunc(inner, func(h *hop) bool { return h.isTaken }) {
		return nil, errors.New("no request is on both sides: the tapes share no id, prompt or reply; " +
			"check that they cover the same time, and that neither is scrubbed")
	}
	t := newGatewayTally()
	for _, o := range outer {
		if o.chosen {
			t.addOuter(o)
		}
	}
	for _, i := range inner {
		if i.chosen && !i.isTaken {
			t.addLoneInner(i)
		}
	}
	if t.Outer.Requests.Total == 0 {
		return nil, errors.New("the filters leave no request on the outer side")
	}
	return t.finish(percentiles), nil
}

func newGatewayTally() *gatewayTally {
	t := &gatewayTally{findings: map[string]*HopFinding{}}
	t.Version = 1
	t.Changed = map[string]int64{Text: 0, FinishReason: 0, Usage: 0, Mode: 0}
	t.RequestChanged = map[string]int64{}
	t.Examples = map[string][]Example{}
	t.Outer.Unpaired = map[string]int64{}
	t.Inner.Unpaired = map[string]int64{}
	t.Findings = []HopFinding{}
	t.Warnings = []string{}
	return t
}

func (t *gatewayTally) addExample(key string, example Example) {
	if len(t.Examples[key]) < mostExamples {
		t.Examples[key] = append(t.Examples[key], example)
	}
}

func (h *hop) ending() string { return cmp.Or(h.failure, string(h.result)) }

func (t *gatewayTally) addLoneInner(i *hop) {
	t.OnlyInner++
	t.Inner.Requests.Add(i.result)
	t.Inner.Unpaired[i.ending()]++
	t.addExample(OnlyInner, Example{Inner: &i.Place})
}

func (t *gatewayTally) addOuter(o *hop) {
	t.Outer.Requests.Add(o.result)
	if o.attempts == nil {
		t.OnlyOuter++
		t.Outer.Unpaired[o.ending()]++
		t.addExample(OnlyOuter, Example{Outer: &o.Place})
		return
	}
	t.Paired++
	if o.pairedByID {
		t.PairedByID++
	}
	for _, attempt := range o.attempts {
		t.Inner.Requests.Add(attempt.result)
	}
	first := o.attempts[0]
	if len(o.attempts) > 1 {
		t.Retried++
		t.addExample(Retried, Example{&o.Place, &first.Place, fmt.Sprintf("%d attempts, the first %s", len(o.attempts), first.ending())})
	}
	i := o.pair()
	t.addTimes(o, i)
	t.addFindings(o, i)
	for _, part := range o.ask.PartsChangedIn(i.ask) {
		t.RequestChanged[part]++
		t.addExample(part, Example{Outer: &o.Place, Inner: &i.Place})
	}
	for _, change := range changes(o, i) {
		t.Changed[change.Name]++
		t.addExample(change.Name, Example{&o.Place, &i.Place, change.Difference})
	}
}

func (t *gatewayTally) addTimes(o, i *hop) {
	t.outerTTFT.AddKnown(o.ttft)
	t.innerTTFT.AddKnown(i.ttft)
	if o.ttft != nil && i.ttft != nil {
		t.addedTTFT.Add(*o.ttft - *i.ttft)
	}
	if o.e2e != nil && i.e2e != nil && o.isWhole() && i.isWhole() {
		t.addedE2E.Add(*o.e2e - *i.e2e)
	}
}

// isWhole reports whether the tape has all that the server had to say.
func (h *hop) isWhole() bool { return h.result == analyze.OK || h.result == analyze.Failed }

// changes lists what the gateway did not pass on faithfully. What a client did not wait for is not its doing.
func changes(o, i *hop) (found []Aspect) {
	if o.isWhole() && o.result != i.result && (i.isWhole() || i.result == analyze.Cancelled) {
		found = append(found, Aspect{Ending, o.ending() + " against " + i.ending()})
	}
	if o.isWhole() && i.isWhole() {
		for name, differs := range map[string]bool{
			Text:      o.gist.Text != i.gist.Text,
			Reasoning: o.gist.Reasoning != i.gist.Reasoning,
			ToolCalls: o.gist.ToolCalls != i.gist.ToolCalls,
		} {
			if differs {
				found = append(found, Aspect{Name: name})
			}
		}
	}
	for _, aspect := range o.reply.Aspects(i.reply) {
		// The counts of a stream that was cut off are only those so far.
		if aspect.Difference != "" && (aspect.Name != Usage || o.isWhole() && i.isWhole()) {
			found = append(found, aspect)
		}
	}
	return found
}

func (t *gatewayTally) addFindings(o, i *hop) {
	example := Example{Outer: &o.Place, Inner: &i.Place}
	findingOf := func(id string) *HopFinding {
		if t.findings[id] == nil {
			t.findings[id] = &HopFinding{ID: id, Example: example}
		}
		return t.findings[id]
	}
	for _, id := range o.findings {
		f := findingOf(id)
		if slices.Contains(i.findings, id) {
			f.Upstream++
			continue
		}
		if f.Gateway == 0 {
			f.Example = example
		}
		f.Gateway++
	}
	for _, id := range i.findings {
		if !slices.Contains(o.findings, id) {
			findingOf(id).Hidden++
		}
	}
}

func (t *gatewayTally) finish(percentiles []float64) *Gateway {
	describe := func(d *stats.Distribution) analyze.Distribution {
		return analyze.Distribution(d.Describe(percentiles...))
	}
	t.Outer.TTFT = describe(&t.outerTTFT)
	t.Inner.TTFT = describe(&t.innerTTFT)
	t.AddedTTFT = describe(&t.addedTTFT)
	t.AddedE2E = describe(&t.addedE2E)
	for _, check := range analyze.Checks() {
		if f := t.findings[check.ID]; f != nil {
			f.Level = check.Level
			t.Findings = append(t.Findings, *f)
		}
	}
	if median := t.AddedTTFT.P50; median != nil && *median < 0 {
		t.Warnings = append(t.Warnings, "The outer side is the quicker, so the paths may be the wrong way round: give the clients' side first.")
	}
	return &t.Gateway
}
