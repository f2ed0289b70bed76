package query

import (
	"maps"
	"slices"

	"github.com/tokentape/tokentape/analyze"
)

// Models tells which model a request was for. One that failed has the name that its client
// used, such as an alias, and one that succeeded has the server's. The zero value is empty.
type Models struct {
	// servedAs leads from a client's name to the server's, as of the latest reply.
	servedAs map[string]string
}

// lacksServersName reports whether a request's model may be only the one that was asked for.
func lacksServersName(r *analyze.Request) bool {
	return r.Result != analyze.OK && r.RequestedModel != nil && r.Model != nil && *r.Model == *r.RequestedModel
}

// Learn takes note of a reply, and reports whether it is the first to its client's name for the model.
func (m *Models) Learn(r *analyze.Request) (isNew bool) {
	if r.Model == nil || r.RequestedModel == nil || lacksServersName(r) {
		return false
	}
	_, isKnown := m.servedAs[*r.RequestedModel]
	if !isKnown && len(m.servedAs) == maxGroups {
		return false
	}
	if m.servedAs == nil {
		m.servedAs = map[string]string{}
	}
	m.servedAs[*r.RequestedModel] = *r.Model
	return !isKnown
}

// Knows reports whether [Models.Of] has its final answer for a request.
func (m *Models) Knows(r *analyze.Request) bool {
	return !lacksServersName(r) || m.servedAs[*r.Model] != ""
}

// Of returns the server's name for a request's model where any reply has shown it, and "" if it has no model.
func (m *Models) Of(r *analyze.Request) string {
	switch {
	case r.Model == nil:
		return ""
	case lacksServersName(r) && m.servedAs[*r.Model] != "":
		return m.servedAs[*r.Model]
	default:
		return *r.Model
	}
}

// alternatives returns the ways in which a request comes to count for a model.
func (m *Models) alternatives(model string) [][]string {
	all := [][]string{{equals("model", model)}}
	for _, alias := range slices.Sorted(maps.Keys(m.servedAs)) {
		if m.servedAs[alias] == model && alias != model {
			all = append(all, []string{equals("model", alias), "result!=ok"})
		}
	}
	return all
}

// Condition returns a --where condition that picks the requests that count for a model, or "" if none can be written.
func (m *Models) Condition(model string) string { return conditionText(m.alternatives(model)) }
