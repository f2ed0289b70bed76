package stream

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// shapes follows each JSON path from event to event, for changes of type and
// for arrays that keep growing. It sees only the events that are parsed in
// full; the others have the types and array lengths of the last of those, and
// so could tell it nothing.
type shapes struct {
	seed   maphash.Seed
	paths  map[uint64]int
	fields []field
	// trail holds the members from the event's root down to the one being visited.
	trail []jsonview.Value
}

type field struct {
	kind jsonview.Kind
	// Of an array: its length and elements when the length last changed, and how it has grown.
	length   int
	elements []byte
	growths  int
	shrank   bool
	event    int
	name     string
}

const (
	maxFields     = 4096
	maxFieldDepth = 6
)

func (w *shapes) reset() {
	if w.paths == nil {
		w.seed, w.paths = maphash.MakeSeed(), map[uint64]int{}
	}
	clear(w.paths)
	w.fields = w.fields[:0]
}

// walk visits the members of v, whose JSON path has the given hash. An array stands for its first element.
func (w *shapes) walk(s *Stream, v jsonview.Value, path uint64) {
	const mix = 0x9e3779b97f4a7c15
	if len(w.trail) == maxFieldDepth {
		return
	}
	if first := v.First(); first.Kind() == jsonview.Object {
		v = first
	}
	// Objects that name different types are different things, wherever they are.
	if sort := v.Get("type").Or(v.Get("event_type")).Or(v.Get("datatype")); sort.HasText() {
		path += maphash.Bytes(w.seed, sort.Bytes())
	}
	for _, member := range v.Members() {
		if !member.Exists() {
			continue
		}
		w.trail = append(w.trail, member)
		below := path*mix + maphash.Bytes(w.seed, member.Key())
		w.observe(s, member, below)
		if member.Len() > 0 && !isFreeForm(member.Key()) {
			w.walk(s, member, below)
		}
		w.trail = w.trail[:len(w.trail)-1]
	}
}

// isFreeForm reports whether a member's contents are the user's or the model's own.
func isFreeForm(key []byte) bool {
	switch string(key) {
	case "args", "arguments", "input", "parameters", "tools", "top_logprobs":
		return true
	default:
		return false
	}
}

func (w *shapes) observe(s *Stream, v jsonview.Value, path uint64) {
	kind := v.Kind()
	if kind == jsonview.False {
		kind = jsonview.True
	}
	i, seen := w.paths[path]
	if !seen {
		i = len(w.fields)
		if i == maxFields {
			return
		}
		w.paths[path] = i
		w.fields = slices.Grow(w.fields, 1)[:i+1]
		w.fields[i] = field{kind: kind, elements: w.fields[i].elements[:0]}
	}
	f := &w.fields[i]
	if f.kind != kind && !s.Has(TypeChange) {
		s.mark(TypeChange, len(s.Events)-1, fmt.Sprintf("%s changes from %s to %s", w.name(), f.kind, kind))
	}
	// A token's bytes can happen to start with the last token's.
	if kind == jsonview.Array && v.Len() != f.length && v.Len() > 0 && !f.shrank && string(v.Key()) != "bytes" {
		w.resized(s, f, v)
	}
}

func (w *shapes) resized(s *Stream, f *field, array jsonview.Value) {
	raw := array.Peek()
	if f.length > 0 {
		f.shrank = array.Len() < f.length || !bytes.HasPrefix(raw, f.elements)
		if f.shrank {
			return
		}
		f.growths++
		if f.growths == 2 {
			f.event = len(s.Events) - 1
			f.name = w.name()
		}
	}
	f.length = array.Len()
	withoutBracket := bytes.TrimSpace(raw[:len(raw)-1])
	f.elements = append(f.elements[:0], withoutBracket...)
}

func (w *shapes) name() string {
	keys := make([]string, len(w.trail))
	for i, member := range w.trail {
		keys[i] = string(member.Key())
	}
	return strings.Join(keys, ".")
}

func (w *shapes) report(s *Stream) {
	for i := range w.fields {
		if f := &w.fields[i]; f.growths >= 2 && !f.shrank {
			s.mark(GrowingField, f.event, fmt.Sprintf("%s repeats its earlier entries and grows to %d", f.name, f.length))
			s.listsGrow = s.listsGrow || strings.Contains(f.name, "token") || strings.Contains(f.name, "logprobs")
		}
	}
}
