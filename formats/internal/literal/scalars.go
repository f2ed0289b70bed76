package literal

import (
	"encoding/json"
	"regexp"
	"strings"
)

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '$'
}

// leadingName returns the name that text starts with, which may have dots inside it.
func leadingName(text string) string {
	if text == "" || isDigit(text[0]) {
		return ""
	}
	end := 0
	for end < len(text) && isNameRune(rune(text[end])) {
		end++
		if end+1 < len(text) && text[end] == '.' && isNameRune(rune(text[end+1])) {
			end++
		}
	}
	return text[:end]
}

// constants are the names that stand for values. JSON has no infinite numbers, so they become null.
var constants = map[string]Value{
	"true": {Kind: Bool, Text: "true"}, "True": {Kind: Bool, Text: "true"},
	"false": {Kind: Bool, Text: "false"}, "False": {Kind: Bool, Text: "false"},
	"null": {Kind: Null}, "None": {Kind: Null}, "undefined": {Kind: Null}, "nil": {Kind: Null}, "NOT_GIVEN": {Kind: Null},
	"NaN": {Kind: Null}, "nan": {Kind: Null}, "Infinity": {Kind: Null}, "inf": {Kind: Null},
}

// constant reads a name from constants, or a member of an enum such as FinishReason.STOP.
func (p *parser) constant(next, name string) Value {
	if len(name) > 1 && strings.Trim(name, "xX") == "" { // struck out
		p.skip(next, len(name))
		p.saw(EditedJSON)
		return Value{Kind: Null, Abridged: true}
	}
	v, known := constants[name]
	if !known {
		member := name[strings.LastIndexByte(name, '.')+1:]
		if member == name || member != strings.ToUpper(member) {
			return misfit
		}
		v = Value{Kind: String, Text: member}
	}
	if !known || name == "None" || name == "True" || name == "False" {
		p.saw(Python)
	}
	p.skip(next, len(name))
	return v
}

// number also reads what only starts like one, such as Node's dates, as a string.
func (p *parser) number(next string) Value {
	end := 1
	for end < len(next) && isInNumber(next[end:]) {
		end++
	}
	token := next[:end]
	p.skip(next, end)
	switch {
	case json.Valid([]byte(token)):
		return Value{Kind: Number, Text: token}
	case token == "-inf" || token == "-Infinity":
		return Value{Kind: Null}
	}
	return Value{Kind: String, Text: token}
}

func isInNumber(text string) bool {
	return isNameRune(rune(text[0])) || strings.IndexByte("+-:.", text[0]) >= 0 && !strings.HasPrefix(text, "..")
}

var (
	inAngles   = regexp.MustCompile(`^<(?:[^<>\n]|<[^<>\n]*>)*>`)
	enumMember = regexp.MustCompile(`^<[\w.]+\.(\w+): (?:'([^']*)'|-?\d+)>$`)
)

// longestAngled bounds the search for the closing angle bracket.
const longestAngled = 300

// angled reads Python's <FinishReason.STOP: 'STOP'>. Anything else in angle
// brackets describes a value and does not show it.
func (p *parser) angled(next string) Value {
	token := inAngles.FindString(next[:min(len(next), longestAngled)])
	if token == "" {
		return misfit
	}
	p.skip(next, len(token))
	p.saw(EditedJSON)
	if m := enumMember.FindStringSubmatch(token); m != nil {
		p.saw(Python)
		if m[2] != "" {
			return Value{Kind: String, Text: m[2]}
		}
		return Value{Kind: String, Text: m[1]}
	}
	// OpenAI's client printed this before its version 1.
	if strings.HasPrefix(p.rest(), " JSON: {") {
		p.accept("JSON:")
		p.saw(Python)
		return p.items(Object, "{", "}")
	}
	return Value{Kind: Null, Abridged: true}
}
