package scrub

import (
	"slices"
	"strings"
	"unicode"
)

// A grammar follows a text character by character, to keep what is not words:
// the syntax of JSON, a model's special tokens, and monotony.
type grammar struct {
	previous rune
	marker   markerState

	json jsonState
	// hexLeft counts the digits still to come of a \u escape.
	hexLeft int
	// literal is the beginning of a true, false or null that is under way.
	literal string

	// A text of up to three different letters ("hahaha") is no evidence of repetition,
	// so it must not come out with more. These are its letters and their stand-ins.
	from, to [3]rune
	letters  int

	// first is the first character that is not white space, and firstOut its stand-in.
	first, firstOut rune
	// seen counts the characters that are not white space.
	seen int
}

type jsonState uint8

const (
	beforeJSON jsonState = iota
	betweenStrings
	inString
	afterBackslash
	notJSON
)

var literals = []string{"true", "false", "null"}

// draw returns a stand-in for r. Early in a text it avoids that of the first
// character, lest a short delta come to look like a snapshot by chance.
func (g *grammar) draw(r rune, random uint64) rune {
	out := standIn(r, random)
	if g.seen < headLength && r != g.first && out == g.firstOut {
		return standIn(r, random+1)
	}
	return out
}

// choose returns what stands for r: proposed, unless the grammar needs otherwise.
// A fixed proposal repeats an earlier choice.
func (g *grammar) choose(r, proposed rune, fixed bool) rune {
	out := g.decide(r, proposed, fixed)
	if !unicode.IsSpace(r) {
		g.seen++
		if g.seen == 1 {
			g.first, g.firstOut = r, out
		}
	}
	return out
}

func (g *grammar) decide(r, proposed rune, fixed bool) rune {
	markerOut, inMarker := g.marker.next(g.previous, r)
	syntaxOut, isSyntax := g.jsonSyntax(r)
	g.previous = r
	switch {
	case isSyntax:
		return syntaxOut
	case inMarker:
		return markerOut
	case g.letters > len(g.from) || !unicode.IsLetter(r):
		return proposed
	}
	if at := slices.Index(g.from[:g.letters], r); at >= 0 {
		if fixed {
			return proposed
		}
		return g.to[at]
	}
	if g.letters < len(g.from) {
		g.from[g.letters], g.to[g.letters] = r, proposed
	}
	g.letters++
	return proposed
}

// jsonSyntax returns what must stand for r if a text that is JSON is to stay so.
func (g *grammar) jsonSyntax(r rune) (out rune, isSyntax bool) {
	switch g.json {
	case beforeJSON:
		switch {
		case r == '{' || r == '[':
			g.json = betweenStrings
		case r == '"':
			g.json = inString
		case !unicode.IsSpace(r):
			g.json = notJSON
		}
	case betweenStrings:
		g.literal = advance(literals, g.literal, r)
		switch {
		case r == '"':
			g.json = inString
		case g.literal != "" || (r == 'e' || r == 'E') && unicode.IsDigit(g.previous):
			return r, true
		case unicode.IsLetter(r):
			g.json = notJSON
		}
	case inString:
		return g.stringSyntax(r)
	case afterBackslash:
		g.json = inString
		if r == 'u' {
			g.hexLeft = 4
		}
		return r, strings.ContainsRune("bfnrtu", r)
	case notJSON:
	}
	return r, false
}

func (g *grammar) stringSyntax(r rune) (out rune, isSyntax bool) {
	if g.hexLeft > 0 && unicode.Is(unicode.ASCII_Hex_Digit, r) {
		g.hexLeft--
		return rune("8700"[g.hexLeft]), true // every escape becomes \u0078, an x
	}
	g.hexLeft = 0
	switch r {
	case '\\':
		g.json = afterBackslash
	case '"':
		g.json = betweenStrings
	}
	return r, false
}
