package group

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

// A Set keeps a T for each group.
type Set[T any] struct {
	By     By
	groups map[string]*Group[T]
}

// A Group is the requests that agree along every dimension.
type Group[T any] struct {
	Value  T
	by     By
	values []value
}

// Of returns a request's group, which may be new.
func (s *Set[T]) Of(r *analyze.Request, runStart time.Time) (*Group[T], error) {
	var id strings.Builder
	values := make([]value, len(s.By))
	for i, d := range s.By {
		values[i] = d.of(r, runStart)
		fmt.Fprintf(&id, "%q", values[i].text)
	}
	g := s.groups[id.String()]
	if g != nil {
		return g, nil
	}
	if len(s.groups) == maxGroups {
		return nil, fmt.Errorf("--group-by %s makes over %d groups; choose coarser ones, or filter", strings.Join(s.By.Names(), ","), maxGroups)
	}
	if s.groups == nil {
		s.groups = map[string]*Group[T]{}
	}
	g = &Group[T]{by: s.By, values: values}
	s.groups[id.String()] = g
	return g, nil
}

// SampleLimit is how many samples each distribution of a group may keep, so that all groups together keep a few million.
func (s *Set[T]) SampleLimit() int {
	return min(max(8*stats.ExactLimit/max(len(s.groups), 1), 10_000), stats.ExactLimit)
}

// Sorted returns the groups in order, with unknown values first.
func (s *Set[T]) Sorted() []*Group[T] {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group[T]) int {
		return slices.CompareFunc(a.values, b.values, func(x, y value) int {
			if x.known != y.known {
				return cmp.Compare(x.text, y.text)
			}
			return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(x.text, y.text))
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
	key, names := map[string]*string{}, make([]string, len(g.by))
	for i, d := range g.by {
		if key[d.name], names[i] = nil, "(none)"; g.values[i].known {
			key[d.name], names[i] = &g.values[i].text, g.values[i].text
		}
	}
	return Identity{strings.Join(names, ", "), key}
}
