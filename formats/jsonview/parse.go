// Package jsonview reads JSON in place, without allocating, and recognises a
// document that differs from the last one only in strings and numbers, as most
// events of a stream do. It is shared between tokentape's folders and is not API.
package jsonview

import (
	"errors"
	"fmt"
	"math"
)

// MaxDepth is how deeply values may nest.
const MaxDepth = 512

// ErrTooDeep is the error for a document nested beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("JSON is nested beyond the limit of %d levels", MaxDepth)

// A Kind is the type of a value.
type Kind uint8

// The kinds. Missing is that of a member or element that is not there.
const (
	Missing Kind = iota
	Null
	False
	True
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"missing", "null", "boolean", "boolean", "number", "string", "array", "object"}[k]
}

// A node is one value. Nodes are in document order, so children follow their parent.
type node struct {
	kind       Kind
	escaped    bool // a string with backslashes
	keyEscaped bool
	pinned     bool  // its contents were read before Freeze
	measured   bool  // it was asked before Freeze whether it is empty
	hole       uint8 // 1 + its index in holes, or 0
	start, end int32 // a string's span includes its quotes
	keyStart   int32
	keyEnd     int32
	next       int32 // the first node that is not a descendant
	length     int32 // of an array or object
	// keyBits has the keyBit of each of an object's keys. Most keys that are asked for are absent, and this shows it at once.
	keyBits uint64
}

// A Doc holds one document at a time. The zero value is ready to use.
type Doc struct {
	text   []byte
	nodes  []node
	defect string
	frozen bool
	holes  []hole
	order  []uint8 // holes by position
}

// Parse replaces the document with a copy of data. It accepts NaN, Infinity and
// invalid UTF-8, and reports them through Defect.
func (d *Doc) Parse(data []byte) error {
	d.Clear()
	if len(data) > math.MaxInt32 {
		return errors.New("over 2 GiB")
	}
	d.text = append(d.text, data...)
	end, err := d.parseValue(skipSpace(d.text, 0), 0)
	if err == nil {
		end = skipSpace(d.text, end)
		if end < len(d.text) {
			err = d.unexpected(end)
		}
	}
	if err != nil {
		d.Clear()
	}
	return err
}

// Clear leaves no document.
func (d *Doc) Clear() {
	*d = Doc{text: d.text[:0], nodes: d.nodes[:0], holes: d.holes[:0], order: d.order[:0]}
}

// Root returns the top value, which is Missing if there is no document.
func (d *Doc) Root() Value {
	if len(d.nodes) == 0 {
		return Value{}
	}
	return Value{d, 0}
}

// Defect says what keeps a document that Parse accepted from being strict JSON, or "".
func (d *Doc) Defect() string { return d.defect }

func (d *Doc) unexpected(at int) error {
	if at >= len(d.text) {
		return errors.New("it ends too soon")
	}
	return fmt.Errorf("unexpected %q at byte %d", d.text[at:at+1], at)
}

// parseValue appends the value at position at, and returns where it ends.
func (d *Doc) parseValue(at, depth int) (int, error) {
	if at >= len(d.text) {
		return 0, d.unexpected(at)
	}
	n := node{start: int32(at), next: int32(len(d.nodes) + 1)}
	var end int
	switch d.text[at] {
	case '{':
		return d.parseContainer(at, depth, Object, '}')
	case '[':
		return d.parseContainer(at, depth, Array, ']')
	case '"':
		var found stringTraits
		end, found = scanString(d.text, at)
		if found&broken != 0 {
			return 0, d.unexpected(end)
		}
		n.kind, n.escaped = String, d.noteTraits(found)
	default:
		n.kind, end = d.scanWord(at)
		if n.kind == Missing {
			return 0, d.unexpected(at)
		}
	}
	n.end = int32(end)
	d.nodes = append(d.nodes, n)
	return end, nil
}

func (d *Doc) noteTraits(found stringTraits) (isEscaped bool) {
	if found&invalidUTF8 != 0 {
		d.defect = "a string is not valid UTF-8"
	}
	return found&escaped != 0
}

func (d *Doc) scanWord(at int) (Kind, int) {
	rest := d.text[at:]
	switch {
	case hasPrefix(rest, "null"):
		return Null, at + len("null")
	case hasPrefix(rest, "true"):
		return True, at + len("true")
	case hasPrefix(rest, "false"):
		return False, at + len("false")
	}
	if end := scanNumber(d.text, at); end > at {
		return Number, end
	}
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"} {
		if hasPrefix(rest, word) {
			d.defect = word + " is not a JSON value"
			return Number, at + len(word)
		}
	}
	return Missing, at
}

func (d *Doc) parseContainer(start, depth int, kind Kind, closer byte) (int, error) {
	if depth == MaxDepth {
		return 0, ErrTooDeep
	}
	self, text := len(d.nodes), d.text
	d.nodes = append(d.nodes, node{kind: kind, start: int32(start)})
	at, length := skipSpace(text, start+1), int32(0)
	var keyBits uint64
	for at >= len(text) || text[at] != closer {
		if length > 0 {
			if at >= len(text) || text[at] != ',' {
				return 0, d.unexpected(at)
			}
			at = skipSpace(text, at+1)
		}
		var err error
		member := len(d.nodes)
		if kind == Object {
			at, err = d.parseMember(at, depth)
		} else {
			at, err = d.parseValue(at, depth+1)
		}
		if err != nil {
			return 0, err
		}
		keyBits |= d.keyBitsOf(&d.nodes[member])
		at = skipSpace(text, at)
		length++
	}
	n := &d.nodes[self]
	n.end, n.next, n.length = int32(at+1), int32(len(d.nodes)), length
	n.keyBits = keyBits
	return at + 1, nil
}

func (d *Doc) keyBitsOf(member *node) uint64 {
	if member.keyEscaped {
		return math.MaxUint64
	}
	return keyBit(d.text[member.keyStart:member.keyEnd])
}

// keyBit is a hash of a key, as one bit of 64.
func keyBit[Text string | []byte](key Text) uint64 {
	if len(key) == 0 {
		return 1
	}
	return 1 << ((uint(key[0]) + 7*uint(len(key))) % 64)
}

func (d *Doc) parseMember(at, depth int) (int, error) {
	text := d.text
	if at >= len(text) || text[at] != '"' {
		return 0, d.unexpected(at)
	}
	keyEnd, found := scanString(text, at)
	if found&broken != 0 {
		return 0, d.unexpected(keyEnd)
	}
	colon := skipSpace(text, keyEnd)
	if colon >= len(text) || text[colon] != ':' {
		return 0, d.unexpected(colon)
	}
	member := len(d.nodes)
	end, err := d.parseValue(skipSpace(text, colon+1), depth+1)
	if err == nil {
		n := &d.nodes[member]
		n.keyStart, n.keyEnd, n.keyEscaped = int32(at+1), int32(keyEnd-1), d.noteTraits(found)
	}
	return end, err
}
