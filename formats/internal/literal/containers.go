package literal

import (
	"regexp"
	"strings"
)

// nodePlaceholder matches what Node prints in place of a value, or in front of one that has no class.
var nodePlaceholder = regexp.MustCompile(`^\[(Array|Circular[^\]\n]{0,9}|Function[^\]\n]{0,80}|Object: null prototype|[A-Z][a-z]\w{0,60})\]`)

func (p *parser) list(next string) Value {
	placeholder := nodePlaceholder.FindString(next)
	if placeholder == "" || constants[strings.Trim(placeholder, "[]")].Kind != Missing {
		return p.items(List, "[", "]")
	}
	p.skip(next, len(placeholder))
	p.saw(JavaScript)
	switch {
	case strings.HasPrefix(p.rest(), " {"):
		return p.items(Object, "{", "}")
	case placeholder == "[Array]":
		return Value{Kind: List, Abridged: true}
	}
	return Value{Kind: Object, Abridged: true}
}

// items reads from an opening bracket to its closing one. One item with a key makes a list an object.
func (p *parser) items(kind Kind, opening, closing string) Value {
	if p.depth == maxDepth {
		return misfit
	}
	p.depth++
	defer func() { p.depth-- }()

	p.accept(opening)
	container := Value{Kind: kind}
	separated := true
	for !container.Unclosed {
		closed := p.accept(closing)
		container.Abridged = container.Abridged || p.commentedEllipsis
		p.commentedEllipsis = false
		switch {
		case closed:
			return container
		case p.ellipsis():
			container.Abridged = true
			p.accept(",")
			separated = true
		case !separated:
			container.Unclosed = true
		default:
			p.item(&container, opening)
			separated = !container.Unclosed && p.accept(",")
		}
	}
	return container
}

func (p *parser) item(container *Value, opening string) {
	var key string
	var hasKey bool
	if opening != "[" {
		key, hasKey = p.key()
	}
	isMap := strings.HasSuffix(opening, "{")
	if isMap && !hasKey && !strings.HasPrefix(p.peek(), "<") {
		container.Unclosed = true
		return
	}
	item := p.value()
	item.Key = key
	switch {
	case hasKey:
		container.Kind = Object
	case isMap: // <... 3 more items ...>
		container.Abridged = true
		container.Unclosed = item.Unclosed
		return
	}
	container.add(item)
}

// key consumes a name or string and the sign after it, if both come next.
func (p *parser) key() (key string, found bool) {
	next := p.peek()
	before := *p
	quoted := startsString(next)
	if quoted {
		key = p.oneString().Text
	} else {
		key = next[:len(next)-len(strings.TrimLeftFunc(next, isNameRune))]
		p.skip(next, len(key))
	}
	switch {
	case !quoted && key == "":
	case p.accept(":"):
		if !quoted && !isDigit(key[0]) {
			p.saw(JavaScript)
		}
		return key, true
	case p.accept("=>") || p.accept("="):
		p.saw(Python)
		return key, true
	}
	*p = before
	return "", false
}

// arguments reads a tuple, or what a constructor was given. A lone value stands
// for itself, as in Some(1) or in pprint's brackets around a long string.
func (p *parser) arguments() Value {
	p.saw(Python)
	v := p.items(List, "(", ")")
	if v.Kind != List || len(v.Items) != 1 || v.Abridged {
		return v
	}
	only := v.Items[0]
	only.Unclosed = v.Unclosed
	return only
}

// named reads what starts with a name: a constant, or an object with its class.
func (p *parser) named(next string) Value {
	name := leadingName(next)
	after := next[len(name):]
	var v Value
	switch {
	case name == "":
		return misfit
	case strings.HasPrefix(after, "("):
		p.skip(next, len(name))
		v = p.constructed(name)
	case strings.HasPrefix(after, " {"):
		p.skip(next, len(name))
		p.saw(JavaScript)
		v = p.items(Object, "{", "}")
	default:
		return p.constant(next, name)
	}
	v.Class = name
	return v
}

// constructed reads the brackets after the name of a class.
func (p *parser) constructed(class string) Value {
	v := p.arguments()
	isSize := v.Kind == Number && !v.Unclosed
	switch {
	case isSize && (strings.HasPrefix(p.rest(), " [") || strings.HasPrefix(p.rest(), " {")):
		return p.value() // Uint8Array(2) [ 1, 2 ]
	case isSize && class == "Array": // as a browser's console folds it
		return Value{Kind: List, Abridged: true}
	case v.Kind == List && len(v.Items) == 0:
		v.Kind = Object
	}
	return v
}
