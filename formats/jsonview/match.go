package jsonview

import (
	"slices"
	"sort"
)

// A hole is a part of the parsed document that may differ in a matching one:
// a string, a number, or the padding before a closing brace.
type hole struct {
	start, end int32
	kind       Kind // Missing for padding
	measured   bool // a string that must stay empty, or not empty
	escaped    bool
	current    []byte
}

const maxHoles = 32

// Freeze ends the reading that decides what the document means. Values read
// before it are pinned: a matching document must have them unchanged.
func (d *Doc) Freeze() { d.frozen = true }

// Match reports whether data is strict JSON with the frozen document's shape
// and pinned values. If so, the Doc's strings and numbers now read as data's,
// which must stay unchanged while they are used. If not, call Parse.
//
// So whatever was concluded from the document before Freeze holds for data too,
// and data has no line ends but the document's.
func (d *Doc) Match(data []byte) bool {
	if !d.frozen || d.defect != "" || len(d.nodes) == 0 {
		return false
	}
	for {
		differs, ok := d.compare(data)
		if ok {
			return true
		}
		if differs < 0 || !d.addHole(int32(differs)) {
			return false
		}
	}
}

// SoleDifference reports whether v is a string, and all that has differed between the documents
// that matched. If so, any of them is the same bytes before it and after it, of which it returns the sizes.
func (v Value) SoleDifference() (before, after int, isSole bool) {
	if v.Kind() != String || len(v.doc.holes) != 1 || v.doc.nodes[v.index].hole != 1 {
		return 0, 0, false
	}
	h := &v.doc.holes[0]
	return int(h.start), len(v.doc.text) - int(h.end), len(h.current) > len(`""`)
}

// AppendQuoted appends the text of a JSON string. It reports false unless quoted is exactly one, and that is valid and not empty.
// Like append, it may write anywhere in the spare capacity of to.
func AppendQuoted(to, quoted []byte) (_ []byte, isText bool) {
	if len(quoted) <= len(`""`) || quoted[0] != '"' {
		return to, false
	}
	// Most tokens are short and plain. Looking at a fixed number of bytes, and copying as many,
	// spares the branches on their length, which no processor can predict.
	text := quoted[1 : len(quoted)-1]
	if cap(text) >= shortBytes && cap(to)-len(to) >= shortBytes {
		window := (*[shortBytes]byte)(text[:shortBytes])
		if countPlain(window) == len(text) && quoted[len(quoted)-1] == '"' {
			*(*[shortBytes]byte)(to[len(to):cap(to)]) = *window
			return to[:len(to)+len(text)], true
		}
	}
	switch end, found := scanString(quoted, 0); {
	case end != len(quoted) || found&^escaped != 0:
		return to, false
	case found == escaped:
		return appendUnescaped(to, text), true
	default:
		return append(to, text...), true
	}
}

// compare fills the holes from data. On failure it returns the position in the
// document at which data differs, or -1 if a hole could not be filled.
func (d *Doc) compare(data []byte) (differs int, ok bool) {
	from, at := 0, 0
	for _, i := range d.order {
		h := &d.holes[i]
		fixed := d.text[from:h.start]
		if len(data)-at < len(fixed) || string(data[at:at+len(fixed)]) != string(fixed) {
			return from + commonPrefix(fixed, data[at:]), false
		}
		at = h.fill(data, at+len(fixed))
		if at < 0 {
			return -1, false
		}
		from = int(h.end)
	}
	if string(data[at:]) != string(d.text[from:]) {
		return from + commonPrefix(d.text[from:], data[at:]), false
	}
	return 0, true
}

// fill takes the hole's contents from data at start, and returns their end or -1.
func (h *hole) fill(data []byte, start int) int {
	var end int
	switch h.kind {
	case String:
		if start >= len(data) || data[start] != '"' {
			return -1
		}
		var found stringTraits
		end, found = scanString(data, start)
		if found&^escaped != 0 || h.measured && (end-start == 2) != (h.end-h.start == 2) {
			return -1
		}
		h.escaped = found != 0
	case Number:
		end = scanNumber(data, start)
		if end == start {
			return -1
		}
	default:
		return skipPadding(data, start)
	}
	h.current = data[start:end]
	return end
}

// addHole makes a hole at a position of the document, if one is allowed there.
func (d *Doc) addHole(at int32) bool {
	if len(d.holes) == maxHoles {
		return false
	}
	if i := sort.Search(len(d.nodes), func(i int) bool { return d.nodes[i].start > at }) - 1; i >= 0 {
		n := &d.nodes[i]
		// A longer number first differs just past the end of the shorter one.
		within := n.kind == String && at < n.end || n.kind == Number && at <= n.end
		if within && !n.pinned && n.hole == 0 {
			d.insert(hole{start: n.start, end: n.end, kind: n.kind, measured: n.measured})
			n.hole = uint8(len(d.holes))
			return true
		}
	}
	start, end := at, int32(skipPadding(d.text, int(at)))
	for start > 0 && d.text[start-1] == ' ' {
		start--
	}
	isPadding := int(end) == len(d.text) ||
		slices.ContainsFunc(d.nodes, func(n node) bool { return n.kind == Object && n.end == end+1 && !n.pinned })
	if !isPadding || slices.ContainsFunc(d.holes, func(h hole) bool { return h.kind == Missing && h.end == end }) {
		return false
	}
	d.insert(hole{start: start, end: end})
	return true
}

// skipPadding takes no line ends, so data that matches has exactly those of the document.
func skipPadding(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

func (d *Doc) insert(h hole) {
	position := sort.Search(len(d.order), func(i int) bool { return d.holes[d.order[i]].start > h.start })
	d.order = slices.Insert(d.order, position, uint8(len(d.holes)))
	d.holes = append(d.holes, h)
}

func commonPrefix(a, b []byte) (n int) {
	for n+8 <= min(len(a), len(b)) && string(a[n:n+8]) == string(b[n:n+8]) {
		n += 8
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
