package literal

import (
	"slices"
	"strings"
)

// A Kind is a type of value.
type Kind uint8

// The kinds. Missing is what [Value.Get] returns for a member that is not there.
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Bytes
	List
	Object
)

// A Value is what a literal stands for.
type Value struct {
	Kind Kind
	// Text is the content of a string or of bytes, or the JSON of a number or boolean.
	Text string
	// Items are a list's elements or an object's members.
	Items []Value
	// Key is the value's name, if it is a member of an object.
	Key string
	// Class is the name that was printed in front of an object.
	Class string
	// Abridged means that "...", "[Object]" or the like stands for the value, or for some of its items.
	Abridged bool
	// Unclosed means that the text stopped fitting the grammar inside the value.
	// Items then holds what came before.
	Unclosed bool
}

// Get returns the member of an object that has the key.
func (v Value) Get(key string) Value {
	for _, item := range v.Items {
		if item.Key == key {
			return item
		}
	}
	return Value{}
}

// Has reports whether an object has the member, even if it is null.
func (v Value) Has(key string) bool { return v.Get(key).Kind != Missing }

// HasAbridged reports whether the value, or any inside it, is abridged.
func (v Value) HasAbridged() bool {
	return v.Abridged || slices.ContainsFunc(v.Items, Value.HasAbridged)
}

// IsText reports whether the value is a string or bytes.
func (v Value) IsText() bool { return v.Kind == String || v.Kind == Bytes }

// JSON returns the value as compact JSON. Bytes that are not UTF-8 stay as they are.
func (v Value) JSON() string {
	var out strings.Builder
	v.writeJSON(&out)
	return out.String()
}

func (v Value) writeJSON(out *strings.Builder) {
	switch v.Kind {
	case Missing, Null:
		out.WriteString("null")
	case Bool, Number:
		out.WriteString(v.Text)
	case String, Bytes:
		writeString(out, v.Text)
	case List:
		out.WriteByte('[')
		v.writeItems(out)
		out.WriteByte(']')
	case Object:
		out.WriteByte('{')
		v.writeItems(out)
		out.WriteByte('}')
	}
}

func (v Value) writeItems(out *strings.Builder) {
	for i, item := range v.Items {
		if i > 0 {
			out.WriteByte(',')
		}
		if v.Kind == Object {
			writeString(out, item.Key)
			out.WriteByte(':')
		}
		item.writeJSON(out)
	}
}

// writeString is used in place of a JSON library, which would replace invalid
// UTF-8 and so hide a server's fault.
func writeString(out *strings.Builder, text string) {
	const hexDigits = "0123456789abcdef"
	out.WriteByte('"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out.WriteByte('\\')
			out.WriteByte(c)
		case c == '\n':
			out.WriteString(`\n`)
		case c < ' ':
			out.WriteString(`\u00`)
			out.WriteByte(hexDigits[c>>4])
			out.WriteByte(hexDigits[c&0xf])
		default:
			out.WriteByte(c)
		}
	}
	out.WriteByte('"')
}
