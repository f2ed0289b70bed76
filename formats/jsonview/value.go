package jsonview

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"
	"strconv"
)

// A Value is a place in a Doc, valid until the next Parse. The zero Value is
// Missing, and so is everything reached from it: lookups can be chained.
type Value struct {
	doc   *Doc
	index int32
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.doc == nil {
		return Missing
	}
	return v.doc.nodes[v.index].kind
}

// Exists reports whether the value is there and is not null.
func (v Value) Exists() bool { return v.Kind() > Null }

// Has reports whether an object has the member, even if it is null.
func (v Value) Has(key string) bool { return v.Get(key).doc != nil }

// Or returns v if it exists, and otherwise other.
func (v Value) Or(other Value) Value {
	if v.Exists() {
		return v
	}
	return other
}

// Get returns an object's member. Of repeated keys the first counts.
func (v Value) Get(key string) Value {
	if v.doc == nil { // this much is inlined, so the rest of a chain of lookups costs next to nothing
		return v
	}
	return v.member(key)
}

func (v Value) member(key string) Value {
	nodes := v.doc.nodes
	if object := &nodes[v.index]; object.keyBits&keyBit(key) == 0 || object.kind != Object {
		return Value{}
	}
	text := v.doc.text
	for i, end := v.index+1, nodes[v.index].next; i < end; i = nodes[i].next {
		n := &nodes[i]
		if name := text[n.keyStart:n.keyEnd]; string(name) == key || n.keyEscaped && string(appendUnescaped(nil, name)) == key {
			return Value{v.doc, i}
		}
	}
	return Value{}
}

// Key returns the name of a member as it is spelled, escapes included.
func (v Value) Key() []byte {
	n := &v.doc.nodes[v.index]
	return v.doc.text[n.keyStart:n.keyEnd]
}

// Len returns the number of an array's elements or an object's members.
func (v Value) Len() int {
	if v.doc == nil {
		return 0
	}
	return int(v.doc.nodes[v.index].length)
}

// First returns an array's first element.
func (v Value) First() Value {
	if v.Kind() != Array || v.Len() == 0 {
		return Value{}
	}
	return Value{v.doc, v.index + 1}
}

// Elements yields an array's elements with their positions.
func (v Value) Elements() iter.Seq2[int, Value] { return v.children(Array) }

// Members yields an object's members with their positions; see [Value.Key].
func (v Value) Members() iter.Seq2[int, Value] { return v.children(Object) }

func (v Value) children(kind Kind) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != kind {
			return
		}
		nodes := v.doc.nodes
		for position, i := 0, v.index+1; i < nodes[v.index].next; position, i = position+1, nodes[i].next {
			if !yield(position, Value{v.doc, i}) {
				return
			}
		}
	}
}

// HasText reports whether the value is a string that is not empty. It pins only that answer.
func (v Value) HasText() bool {
	if v.Kind() != String {
		return false
	}
	n := &v.doc.nodes[v.index]
	if n.hole != 0 {
		return len(v.doc.holes[n.hole-1].current) > len(`""`)
	}
	n.measured = n.measured || !v.doc.frozen
	return int(n.end-n.start) > len(`""`)
}

// Span returns where the value lies in the data given to Parse, quotes included.
func (v Value) Span() (start, end int) {
	n := &v.doc.nodes[v.index]
	return int(n.start), int(n.end)
}

// Peek returns the value's JSON as it was given to Parse, without pinning it.
func (v Value) Peek() []byte {
	if v.doc == nil {
		return nil
	}
	start, end := v.Span()
	return v.doc.text[start:end]
}

// Raw returns the value's JSON. It and all the methods below read the value's
// contents, and so pin it: see [Doc.Freeze].
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	raw, _ := v.read()
	return raw
}

func (v Value) read() (raw []byte, isEscaped bool) {
	d := v.doc
	n := &d.nodes[v.index]
	if n.hole != 0 {
		h := &d.holes[n.hole-1]
		return h.current, h.escaped
	}
	if !d.frozen {
		for i := v.index; i < n.next; i++ {
			d.nodes[i].pinned = true
		}
	}
	return d.text[n.start:n.end], n.escaped
}

// AppendText appends a string's decoded bytes. Other kinds append nothing.
func (v Value) AppendText(to []byte) []byte {
	if v.Kind() != String {
		return to
	}
	raw, isEscaped := v.read()
	if isEscaped {
		return appendUnescaped(to, raw[1:len(raw)-1])
	}
	return append(to, raw[1:len(raw)-1]...)
}

// Bytes returns a string's decoded bytes, which may be the Doc's own.
func (v Value) Bytes() []byte {
	if v.Kind() != String {
		return nil
	}
	if raw, isEscaped := v.read(); !isEscaped {
		return raw[1 : len(raw)-1]
	}
	return v.AppendText(nil)
}

// Text returns a string's contents, or "" for any other kind.
func (v Value) Text() string { return string(v.Bytes()) }

// Is reports whether the value is the string s.
func (v Value) Is(s string) bool { return v.Kind() == String && string(v.Bytes()) == s }

// Float returns a number, if the value is one and is finite.
func (v Value) Float() (float64, bool) {
	if v.Kind() != Number {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v.Raw()), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, false
	}
	return f, true
}

// Int returns a whole number, however it is spelled: 3, 3.0 or 3e0.
func (v Value) Int() (int64, bool) {
	if v.Kind() != Number {
		return 0, false
	}
	raw, _ := v.read()
	const safeDigits = 18
	if len(raw) <= safeDigits && skipDigits(raw, 0) == len(raw) {
		var n int64
		for _, digit := range raw {
			n = n*10 + int64(digit-'0')
		}
		return n, true
	}
	if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return n, true
	}
	if f, ok := v.Float(); ok && f == math.Trunc(f) && math.Abs(f) < 1<<62 {
		return int64(f), true
	}
	return 0, false
}

// IntOr returns a whole number that fits 32 bits, or else fallback.
func (v Value) IntOr(fallback int) int {
	if n, ok := v.Int(); ok && n == int64(int32(n)) {
		return int(n)
	}
	return fallback
}

// Printed returns a string's contents, the JSON of any other value without spaces, or "" if it is missing.
func (v Value) Printed() string {
	if v.Kind() == String {
		return v.Text()
	}
	var compact bytes.Buffer
	if json.Compact(&compact, v.Raw()) != nil {
		return string(v.Raw()) // NaN, say
	}
	return compact.String()
}
