// Package definitions measures requests as other benchmark tools would have.
// docs/metrics.md lists their rules. It is shared between tokentape's folders and is not API.
package definitions

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/run"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/tape"
)

// A Tool is one benchmark's rules.
type Tool struct {
	Name string
	// Rules say in a line where it departs from tokentape.
	Rules string
	// ByToken means that TPOT and ITL are weighted by tokens, and that no percentile is interpolated.
	ByToken bool
	// OwnWindow means that throughput is over its ok requests alone, up to its own E2E.
	OwnWindow bool

	// measure is given a copy of the request that has no TTFT, TPOT or ITL.
	measure func(*analyze.Request, *view)
}

// Own names tokentape's definitions.
const Own = "tokentape"

// Parse reads a list of names, or "all". More than one name asks for a table of them beside tokentape's own.
func Parse(list string) (tools []*Tool, sideBySide bool, err error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		switch i := slices.IndexFunc(all, func(t *Tool) bool { return t.Name == name }); {
		case name == "all":
			return all, true, nil
		case i < 0 && name != Own:
			return nil, false, fmt.Errorf("use %s; or several of them, or all", strings.Join(Names(), ", "))
		case i >= 0 && !slices.Contains(tools, all[i]):
			tools = append(tools, all[i])
		}
	}
	return tools, len(names) > 1, nil
}

// Names lists the tools.
func Names() (names []string) {
	for _, t := range all {
		names = append(names, t.Name)
	}
	return names
}

// Observe makes a source measure each request by every tool's rules too. Just
// before a request is visited, seen is given it as tokentape and as the tools
// measure it. With replace, the request that is visited is the first tool's.
func Observe(source *run.Source, tools []*Tool, replace bool, seen func(own *analyze.Request, theirs []analyze.Request)) {
	if len(tools) == 0 {
		return
	}
	forced, next := dialect.Named(source.Analyze.Dialect), source.Observe
	readers := &sync.Pool{New: func() any { return &stream.Reader{Dialect: forced} }}
	source.NeedsBytes = true
	source.Observe = func(r *analyze.Request, x *tape.Exchange) func() {
		reader := readers.Get().(*stream.Reader)
		own, theirs := *r, measure(tools, r, viewOf(reader, r, x))
		if readers.Put(reader); replace {
			*r = theirs[0]
		}
		var visited func()
		if next != nil {
			visited = next(r, x)
		}
		return func() {
			if seen(&own, theirs); visited != nil {
				visited()
			}
		}
	}
}

// Apply makes a source give its requests as the named tool measures them.
func Apply(source *run.Source, name string) {
	tools, _, _ := Parse(name)
	Observe(source, tools, true, func(*analyze.Request, []analyze.Request) {})
}

// measure leaves alone what has no view: the tools have no rules for it.
func measure(tools []*Tool, r *analyze.Request, v *view) []analyze.Request {
	theirs := make([]analyze.Request, len(tools))
	for i, tool := range tools {
		t := &theirs[i]
		if *t = *r; v == nil {
			continue
		}
		t.TTFT, t.TPOT, t.TPOTBasis, t.ITL, t.Wait = nil, nil, nil, nil, nil
		if tool.measure(t, v); !v.timed {
			t.TTFT, t.TPOT, t.ITL, t.E2E = nil, nil, nil, r.E2E
		}
		if t.TPOT != nil {
			t.TPOTBasis = &tool.Name
		}
	}
	return theirs
}
