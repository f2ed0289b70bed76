package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/stats"
)

// maxGroups bounds memory.
const maxGroups = 2000

// Groups keeps a T for each group.
type Groups[T any] struct {
	By     GroupBy
	groups map[string]*Group[T]
	// stages has where each value of the label "stage" first appears.
	stages map[string]*appearance
}

// A Group is the requests that agree along every dimension.
type Group[T any] struct {
	Value   T
	by      GroupBy
	values  []value
	starts  startSpan
	outline *RunOutline
}

// Of returns a request's group, which may be new. The outline may be nil unless By needs it.
func (s *Groups[T]) Of(r *analyze.Request, run *RunOutline) (*Group[T], error) {
	var id strings.Builder
	values := make([]value, len(s.By))
	for i, d := range s.By {
		values[i] = d.of(r, run)
		fmt.Fprintf(&id, "%q", values[i].text)
		if d.sortsByTime {
			s.noteStage(values[i].text, r)
		}
	}
	g := s.groups[id.String()]
	if g != nil {
		g.starts.add(r.StartUnixNS)
		return g, nil
	}
	if len(s.groups) == maxGroups {
		return nil, fmt.Errorf("--group-by %s makes over %d groups; choose coarser ones, or filter", strings.Join(s.By.Names(), ","), maxGroups)
	}
	if s.groups == nil {
		s.groups = map[string]*Group[T]{}
	}
	g = &Group[T]{by: s.By, values: values, outline: run}
	g.starts.add(r.StartUnixNS)
	s.groups[id.String()] = g
	return g, nil
}

func (s *Groups[T]) noteStage(name string, r *analyze.Request) {
	if s.stages == nil {
		s.stages = map[string]*appearance{}
	}
	if s.stages[name] == nil {
		s.stages[name] = new(newAppearance(name, r, len(s.stages)))
	}
	s.stages[name].note(r)
}

// orderStages gives the values of the label "stage" their order, which only the whole run tells.
func (s *Groups[T]) orderStages() {
	positions := map[string]int{}
	for i, name := range inOrderOfTime(s.stages) {
		positions[name] = i
	}
	for i, d := range s.By {
		if !d.sortsByTime {
			continue
		}
		for _, g := range s.groups {
			g.values[i].order = float64(positions[g.values[i].text])
		}
	}
}

// SampleLimit is how many samples each distribution of a group may keep, so that all groups together keep a few million.
func (s *Groups[T]) SampleLimit() int {
	return min(max(8*stats.ExactLimit/max(len(s.groups), 1), 10_000), stats.ExactLimit)
}

// Sorted returns the groups in order, with unknown values first.
func (s *Groups[T]) Sorted() []*Group[T] {
	s.orderStages()
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group[T]) int {
		return slices.CompareFunc(a.values, b.values, func(x, y value) int {
			if x.known != y.known {
				return cmp.Compare(x.text, y.text) // an unknown value has no text
			}
			return x.compare(y)
		})
	})
}

// An Identity tells a group from the others.
type Identity struct {
	// Name is for people. It is text from the tape.
	Name string `json:"name"`
	// Key has the value, or nil, along each dimension.
	Key map[string]*string `json:"key"`
}

// Identity returns the group's.
func (g *Group[T]) Identity() Identity {
	key := map[string]*string{}
	names := make([]string, len(g.by))
	for i, d := range g.by {
		key[d.name] = nil
		names[i] = "(none)"
		if g.values[i].known {
			key[d.name] = &g.values[i].text
			names[i] = g.values[i].text
		}
	}
	return Identity{strings.Join(names, ", "), key}
}

// Width returns how long the group's window of time is, or 0 if it is no such window.
func (g *Group[T]) Width() (width time.Duration) {
	for i, d := range g.by {
		if d.width > 0 && g.values[i].known && (width == 0 || d.width < width) {
			width = d.width
		}
	}
	return width
}

// Stage returns the figures of the group's stage, or nil unless the group is one whole stage.
func (g *Group[T]) Stage() *Stage {
	if len(g.values) != 1 {
		return nil
	}
	return g.values[0].stage
}
