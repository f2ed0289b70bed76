// Package definitions measures requests as other benchmark tools would have.
// docs/metrics.md lists their rules. It is shared between tokentape's folders and is not API.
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
	// Rules say in a line where it departs from tokentape.
	Rules string

	// weighsByToken means that TPOT and ITL are weighted by tokens, and that no percentile is interpolated.
	weighsByToken bool
	// hasOwnWindow means that throughput is over its ok requests alone, up to its own E2E.
	hasOwnWindow bool
	// hasOwnPeak means that the busiest second goes by its own times.
	hasOwnPeak bool
	// measure is given a copy of the request that has no TTFT, TPOT or ITL.
	measure func(*analyze.Request, *view)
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

// Measure returns a generation's request as each of the tools measures it.
func (c Choice) Measure(g analyze.Generation) []*analyze.Request {
	if len(c.Tools) == 0 {
		return nil
	}
	v := viewOf(g)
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
	r.TTFT, r.TPOT, r.TPOTBasis, r.ITL, r.Wait = nil, nil, nil, nil, nil
	t.measure(r, v)
	if !v.timed {
		r.TTFT, r.TPOT, r.ITL = nil, nil, nil
		r.E2E = own.E2E
	}
	if r.TPOT != nil {
		r.TPOTBasis = &t.Name
	}
	return r
}
