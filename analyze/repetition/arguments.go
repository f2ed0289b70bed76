package repetition

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// OfArguments judges a tool call's arguments, where JSON itself is the evidence:
// pieces whose join parses are deltas, however alike they are.
func OfArguments(p Pieces) Verdict {
	if p.Len() < 2 || json.Valid(p.Joined) {
		return asDeltas(p)
	}
	last := p.Len() - 1
	if json.Valid(p.At(last)) {
		switch {
		case chainEnd(p, 0) == p.Len() || isGrowingObject(p):
			return asSnapshots(p)
		case SameJSON(p.Joined[:p.start(last)], p.At(last)):
			v := Verdict{Pattern: RepeatedFinal, Meant: p.At(last), Fresh: make([]int, p.Len()), Witness: last}
			for i := range last {
				v.Fresh[i] = len(p.At(i))
			}
			return v
		}
	}
	// A call that was cut short has no JSON to go by.
	if v := OfDeltas(p); v.Pattern == Cumulative || v.Fresh != nil && json.Valid(v.Meant) {
		return v
	}
	return asDeltas(p)
}

// SameJSON reports whether two texts are equal, or are JSON of the same meaning.
func SameJSON(a, b []byte) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// isGrowingObject reports whether each piece is a whole object that contains the one before.
func isGrowingObject(p Pieces) bool {
	before := map[string]any{}
	for i := range p.Len() {
		var object map[string]any
		if json.Unmarshal(p.At(i), &object) != nil || !contains(object, before) {
			return false
		}
		before = object
	}
	return true
}

func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, ok := whole.(map[string]any)
		for key, member := range part {
			other, has := object[key]
			ok = ok && has && contains(other, member)
		}
		return ok
	case []any:
		list, ok := whole.([]any)
		ok = ok && len(list) >= len(part)
		for i := 0; ok && i < len(part); i++ {
			ok = contains(list[i], part[i])
		}
		return ok
	case string:
		text, ok := whole.(string)
		return ok && strings.HasPrefix(text, part)
	default:
		return part == nil || reflect.DeepEqual(whole, part)
	}
}
