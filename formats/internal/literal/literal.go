// Package literal reads data as Python and JavaScript print it, and JSON that a
// person has shortened. Nothing is evaluated. One grammar serves them all:
//
//	literal = value | name "=" value {" " name "=" value}
//	value   = [name] "{" items "}" | [name] "(" items ")" | "[" items "]"
//	        | string {["+"] string} | number | constant | "<" text ">" | "..."
//	items   = {[key (":" | "=" | "=>")] value ","}
//
// Comments, remarks behind an arrow, and marks for bold count as white space. A name that is no constant is a variable, which
// only source code has, so it is not in the grammar.
package literal

import (
	"regexp"
	"slices"
	"strings"
)

// A Notation is the language that a literal seems to be in.
type Notation uint8

// The notations. A sign of a later one outweighs any signs of earlier ones.
const (
	JSON       Notation = iota
	EditedJSON          // with comments, or with parts left out
	Python
	JavaScript
)

// A Literal is a value and how it was written.
type Literal struct {
	Value
	Notation Notation
	// Length is how many bytes were read. If the value is unclosed, the next token is what did not fit.
	Length int
}

// maxDepth is how deeply values may nest.
const maxDepth = 100

// Parse reads the literal that text starts with, as far as it fits the grammar.
// It takes time in proportion to the length that it returns, and to the white
// space after that.
func Parse(text string) Literal {
	p := parser{text: text}
	var value Value
	if p.atKeyword() {
		value = p.keywords()
	} else {
		value = p.value()
	}
	return Literal{Value: value, Notation: p.notation, Length: p.position}
}

type parser struct {
	text     string
	position int
	depth    int
	notation Notation
	// commentedEllipsis is set by a comment such as "// ...", for the items around it.
	commentedEllipsis bool
}

// whiteSpace includes the lines that rich draws to show indentation.
const whiteSpace = " \t\r\n\u00a0│"

// People stress a member with Markdown's bold, and put stars in place of a secret.
const (
	bold      = "**"
	struckOut = "***"
)

// misfit stands where no value could be read.
var misfit = Value{Unclosed: true}

func (p *parser) rest() string { return p.text[p.position:] }

func (p *parser) saw(n Notation) { p.notation = max(p.notation, n) }

// peek returns the text from the next token on. It consumes comments, but not the
// white space after them, so that a failed literal does not reach into the next line.
func (p *parser) peek() string {
	for {
		next := strings.TrimLeft(p.rest(), whiteSpace)
		if strings.HasPrefix(next, bold) && !strings.HasPrefix(next, struckOut) {
			p.skip(next, len(bold))
			p.saw(EditedJSON)
			continue
		}
		if !startsComment(next) {
			return next
		}
		comment := firstLine(next)
		p.skip(next, len(comment))
		p.saw(EditedJSON)
		if speaksOfMore.MatchString(comment) {
			p.commentedEllipsis = true
		}
	}
}

// startsComment also knows the arrows with which people point at a line.
func startsComment(text string) bool {
	return slices.ContainsFunc([]string{"#", "//", "<-", "<=", "←"}, func(mark string) bool { return strings.HasPrefix(text, mark) })
}

var speaksOfMore = regexp.MustCompile(`(?i)\.\.\.|…|\b(etc|omitted)\b|^\W*(and )?(\d+ |many )?more\b`)

// skip consumes n bytes of what peek returned.
func (p *parser) skip(next string, n int) { p.position = len(p.text) - len(next) + n }

// accept consumes the token if it comes next.
func (p *parser) accept(token string) bool {
	next := p.peek()
	found := strings.HasPrefix(next, token)
	if found {
		p.skip(next, len(token))
	}
	return found
}

func firstLine(text string) string {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// atKeyword reports whether name= comes next, on this line.
func (p *parser) atKeyword() bool {
	next := strings.TrimLeft(p.rest(), " ")
	name := leadingName(next)
	return name != "" && strings.HasPrefix(next[len(name):], "=")
}

// keywords reads what str() gives for a pydantic model: a=1 b='x'.
func (p *parser) keywords() Value {
	p.saw(Python)
	object := Value{Kind: Object}
	for !object.Unclosed && p.atKeyword() {
		key, _ := p.key()
		member := p.value()
		member.Key = key
		object.add(member)
	}
	return object
}

func (v *Value) add(item Value) {
	v.Unclosed = item.Unclosed
	if item.Kind != Missing {
		v.Items = append(v.Items, item)
	}
}

func (p *parser) value() Value {
	if p.ellipsis() {
		return Value{Kind: Null, Abridged: true}
	}
	next := p.peek()
	switch {
	case next == "":
		return misfit
	case next[0] == '{':
		return p.items(Object, "{", "}")
	case strings.HasPrefix(next, "%{"): // Elixir's map
		return p.items(Object, "%{", "}")
	case next[0] == '[':
		return p.list(next)
	case next[0] == '(':
		return p.arguments()
	case next[0] == '<':
		return p.angled(next)
	case startsString(next):
		return p.joinedStrings()
	case next[0] == '-' || isDigit(next[0]):
		return p.number(next)
	}
	return p.named(next)
}

// moreItems is what may follow an ellipsis: "... 20 more items".
var moreItems = regexp.MustCompile(`^ ?\+?\d+( more \w+)?`)

// ellipsis consumes a mark that stands for what was left out, if one comes next.
func (p *parser) ellipsis() bool {
	next := p.peek()
	if !strings.HasPrefix(next, "..") && !strings.HasPrefix(next, "…") && !strings.HasPrefix(next, struckOut) {
		return false
	}
	after := strings.TrimLeft(next, ".…*")
	p.skip(after, len(moreItems.FindString(after)))
	p.saw(EditedJSON)
	return true
}
