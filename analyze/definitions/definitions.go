// Package definitions measures requests as other benchmark tools would have.
// docs/benchmark-tools.md lists their rules. It is shared between tokentape's folders and is not API.
package definitions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/analyze"
)

// A Tool is one benchmark's rules.
type Tool struct {
	Name string
	// Version is the release or commit whose rules are followed.
	Version string
	// Rules say in a line where it departs from tokentape.
	Rules string

	// reasons say, by metric, why its figures differ from tokentape's for the same requests.
	reasons map[string]string
	// weighsByToken means that it sums up as [byToken] does.
	weighsByToken bool
	// hasOwnWindow means that throughput is over its ok requests alone, up to its own E2E.
	hasOwnWindow bool
	// peaksBySecond means that its peak of concurrency is as [requestTimes] finds it.
	peaksBySecond bool

	// These change a copy of tokentape's request, in this order: its result, its
	// output tokens, and then its times. The copy has no TTFT, TPOT or ITL.
	judge, count, time func(*analyze.Request, *view)
}

// Own names tokentape's definitions.
const Own = "tokentape"

// A Choice is what --definitions asked for. The zero value is tokentape's own definitions.
type Choice struct {
	Tools []*Tool
	// SideBySide shows the tools' figures beside tokentape's. Otherwise the one tool's replace them.
	SideBySide bool
}

// Parse reads a list of names, or "all". More than one name asks for them side by side.
func Parse(list string) (Choice, error) {
	names := strings.Split(list, ",")
	choice := Choice{SideBySide: len(names) > 1}
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		i := slices.Index(Names(), name)
		switch {
		case name == "all":
			return Choice{Tools: all, SideBySide: true}, nil
		case i < 0 && name != Own:
			return Choice{}, fmt.Errorf("use %s; or several of them, or all", strings.Join(Names(), ", "))
		case i >= 0 && !slices.Contains(choice.Tools, all[i]):
			choice.Tools = append(choice.Tools, all[i])
		}
	}
	return choice, nil
}

// Names lists the tools.
func Names() (names []string) {
	for _, t := range all {
		names = append(names, t.Name)
	}
	return names
}

// Replacing returns the tool whose figures replace tokentape's, or nil.
func (c Choice) Replacing() *Tool {
	if c.SideBySide || len(c.Tools) == 0 {
		return nil
	}
	return c.Tools[0]
}

// Measure returns a generation's request as each of the tools measures it. The tokenizers may be nil.
func (c Choice) Measure(g analyze.Generation, tokenizers *analyze.Tokenizers) []*analyze.Request {
	if len(c.Tools) == 0 {
		return nil
	}
	v := viewOf(g, tokenizers)
	measured := make([]*analyze.Request, len(c.Tools))
	for i, tool := range c.Tools {
		measured[i] = tool.apply(g.Request, v)
	}
	return measured
}

// apply leaves alone what has no view: the tools have no rules for it.
func (t *Tool) apply(own *analyze.Request, v *view) *analyze.Request {
	r := new(*own)
	if v == nil {
		return r
	}
	if v.hasBytes {
		t.judge(r, v)
	}
	if !takeSavedCount(r, v, t.Name) && v.hasBytes {
		t.count(r, v)
	}
	r.TTFT, r.TPOT, r.TPOTBasis, r.ITL, r.Wait = nil, nil, nil, nil, nil
	if !v.timed {
		return r
	}
	t.time(r, v)
	if r.TPOT != nil {
		r.TPOTBasis = &t.Name
	}
	return r
}
