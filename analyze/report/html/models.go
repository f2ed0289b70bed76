package html

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/query"
)

// modelCounts counts requests by model, with those that got no answer under the server's name for theirs.
type modelCounts struct {
	byName map[string]*modelData
	names  *query.Models
}

type modelData struct {
	Name string `json:"name"`
	// Where picks its requests.
	Where    string `json:"where,omitempty"`
	Failed   int64  `json:"failed"`
	requests int64
}

func (m *modelCounts) add(r *analyze.Request, names *query.Models) {
	m.names = names
	name := names.Of(r)
	if name == "" || m.byName[name] == nil && len(m.byName) == maxNames {
		return
	}
	if m.byName == nil {
		m.byName = map[string]*modelData{}
	}
	model := ensure(m.byName, name)
	model.requests++
	if r.Result == analyze.Failed {
		model.Failed++
	}
}

// data puts the models with the most failures first, so that the few that are named include those.
func (m *modelCounts) data() []*modelData {
	for name, model := range m.byName {
		model.Name = label(name)
		if model.Name == name {
			model.Where = filterOf(m.names.Condition(name))
		}
	}
	models := slices.AppendSeq([]*modelData{}, maps.Values(m.byName))
	slices.SortFunc(models, func(a, b *modelData) int {
		return cmp.Or(cmp.Compare(b.Failed, a.Failed), cmp.Compare(b.requests, a.requests), cmp.Compare(a.Name, b.Name))
	})
	return models
}
