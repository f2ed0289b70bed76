package repetition

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	solidBytes   = 12
	solidLetters = 4
)

// isSolid reports whether text has enough to it that its repetition could mean something.
func isSolid(text []byte) bool {
	return len(text) >= solidBytes && hasVariety(text, unicode.IsLetter, solidLetters) ||
		len(text) >= 2*solidBytes && hasVariety(text, isAlphanumeric, solidLetters)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isEvidence reports whether a repeat of the text points at the server. A model that
// is stuck in a loop repeats its own words, so text that is itself a loop proves nothing.
func isEvidence(text []byte) bool { return isSolid(text) && !isLoop(text) }

func hasVariety(text []byte, counts func(rune) bool, want int) bool {
	seen := make([]rune, 0, 8)
	for len(text) > 0 && len(seen) < want {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		if counts(r) && !slices.Contains(seen, r) {
			seen = append(seen, r)
		}
	}
	return len(seen) >= want
}

// isLoop reports whether text is some unit said at least twice over, leaving aside its edges' white space.
func isLoop(text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return true
	}
	period := len(text) - borders(text)[len(text)-1]
	return 2*period <= len(text)+1
}

// borders gives, for each prefix of text, the length of its longest proper
// prefix that is also its suffix: the table of Knuth, Morris and Pratt.
func borders(text []byte) []int {
	table := make([]int, len(text))
	for i := 1; i < len(text); i++ {
		table[i] = advance(text, table, table[i-1], text[i])
	}
	return table
}

// advance extends a match of the first matched bytes of pattern by the byte b.
func advance(pattern []byte, table []int, matched int, b byte) int {
	for matched > 0 && (matched == len(pattern) || pattern[matched] != b) {
		matched = table[matched-1]
	}
	if pattern[matched] == b {
		matched++
	}
	return matched
}

// CommonPrefix returns how many bytes two texts start with alike.
func CommonPrefix(a, b []byte) (n int) {
	limit := min(len(a), len(b))
	if string(a[:limit]) == string(b[:limit]) {
		return limit
	}
	for a[n] == b[n] {
		n++
	}
	return n
}
