package literal

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// startsString allows for Python's b'…' and u'…'.
func startsString(text string) bool {
	if len(text) > 1 && (text[0] == 'b' || text[0] == 'u') {
		return text[1] == '"' || text[1] == '\''
	}
	return text != "" && isQuote(text[0]) && !strings.HasPrefix(text, "```")
}

// joinedStrings reads a string that may be in parts: side by side in Python, and
// with "+" in JavaScript. Outside brackets, a second string is a second literal.
func (p *parser) joinedStrings() Value {
	v := p.oneString()
	var joined strings.Builder
	for !v.Unclosed && p.depth > 0 {
		if p.accept("+") {
			p.saw(Python)
		} else if !startsString(p.peek()) {
			break
		}
		if next := p.peek(); next != "" && isDigit(next[0]) { // rich prints 'abc'+120 for a long string
			p.number(next)
			return Value{Kind: Null, Abridged: true}
		}
		joined.WriteString(v.Text)
		v = p.oneString()
	}
	if v.Unclosed {
		return misfit
	}
	if moreCharacters(p.rest()) {
		p.ellipsis()
		return Value{Kind: Null, Abridged: true}
	}
	if joined.Len() > 0 {
		v.Text = joined.String() + v.Text
	}
	return v
}

// moreCharacters recognises how Node cuts a long string: 'abc'... 120 more characters.
func moreCharacters(text string) bool {
	after, found := strings.CutPrefix(text, "...")
	return found && strings.Contains(moreItems.FindString(after), "character")
}

// oneString reads a string in quotes. If its line ends first, the line is consumed.
func (p *parser) oneString() Value {
	next := p.peek()
	if !startsString(next) {
		return misfit
	}
	kind := String
	if next[0] == 'b' {
		kind = Bytes
	}
	if next[0] != '"' {
		p.saw(Python)
	}
	if !isQuote(next[0]) {
		next = next[1:]
	}
	if strings.HasPrefix(next, `"""`) {
		return p.tripleQuoted(next)
	}
	quote := next[0]
	for end := 1; ; end++ {
		switch {
		case end == len(next) || next[end] == '\n' || next[end] == '\r':
			p.skip(next, end)
			return misfit
		case next[end] == quote:
			p.skip(next, end+1)
			return Value{Kind: kind, Text: unescape(next[1:end], kind)}
		case next[end] == '\\' && end+1 < len(next) && (next[end+1] == quote || next[end+1] == '\\'):
			end++
		}
	}
}

// tripleQuoted reads a string of several lines as Gemini's client prints it, which is without escapes.
func (p *parser) tripleQuoted(next string) Value {
	const quotes = `"""`
	body := next[len(quotes):]
	end := strings.Index(body, quotes)
	if end < 0 {
		p.skip(next, len(quotes))
		return misfit
	}
	for strings.HasPrefix(body[end+1:], quotes) { // the text itself ends in a quote
		end++
	}
	p.skip(body, end+len(quotes))
	p.saw(Python)
	return Value{Kind: String, Text: strings.ReplaceAll(body[:end], "\r\n", "\n")}
}

func unescape(text string, kind Kind) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		plain, _, found := strings.Cut(text, `\`)
		out = append(out, plain...)
		if !found {
			return string(out)
		}
		r, rest := escape(text[len(plain):])
		if kind == Bytes && r <= 0xff {
			out = append(out, byte(r))
		} else {
			out = utf8.AppendRune(out, r)
		}
		text = rest
	}
}

// escape decodes the escape that text starts with. One that is not known keeps its backslash.
func escape(text string) (r rune, rest string) {
	if len(text) > 1 && (isQuote(text[1]) || text[1] == '/') {
		return rune(text[1]), text[2:]
	}
	if first, ok := codeUnit(text); ok {
		const size = len(`\ud83d`)
		if second, ok := codeUnit(text[size:]); ok && utf16.DecodeRune(first, second) != utf8.RuneError {
			return utf16.DecodeRune(first, second), text[2*size:]
		}
		return first, text[size:]
	}
	r, _, rest, err := strconv.UnquoteChar(text, 0)
	if err != nil {
		return '\\', text[1:]
	}
	return r, rest
}

// codeUnit reads \uXXXX, which may be half of a character.
func codeUnit(text string) (unit rune, ok bool) {
	if len(text) < len(`\ud83d`) || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}
