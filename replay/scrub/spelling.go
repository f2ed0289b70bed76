package scrub

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A spelling is text as it stands in a body, where it is rewritten in place.
type spelling struct {
	bytes []byte
	// escaped means the inside of a valid JSON string.
	escaped bool
}

// The sizes of a \u escape, and of a surrogate pair of them.
const (
	escapeSize = len(`\u0000`)
	pairSize   = 2 * escapeSize
)

// at returns the character at i and its size. A byte that is not UTF-8 comes back negated.
func (s spelling) at(i int) (r rune, size int) {
	if b := s.bytes[i]; b < utf8.RuneSelf && (b != '\\' || !s.escaped) {
		return rune(b), 1
	}
	return decode(s.bytes[i:])
}

// decode reads an escape, or a character that is not ASCII.
func decode(text []byte) (r rune, size int) {
	if text[0] != '\\' {
		r, size = utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			r = -rune(text[0])
		}
		return r, size
	}
	if text[1] != 'u' {
		const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
		return rune(meanings[strings.IndexByte(letters, text[1])]), 2
	}
	r = hex(text[2:escapeSize])
	if next := text[escapeSize:]; utf16.IsSurrogate(r) && len(next) >= escapeSize && string(next[:2]) == `\u` {
		if pair := utf16.DecodeRune(r, hex(next[2:escapeSize])); pair != utf8.RuneError {
			return pair, pairSize
		}
	}
	return r, escapeSize
}

func hex(digits []byte) rune {
	n, _ := strconv.ParseUint(string(digits), 16, 16) // the JSON was valid
	return rune(n)
}

// characters yields each character with its position in the bytes.
func (s spelling) characters() iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		for i := 0; i < len(s.bytes); {
			r, size := s.at(i)
			if !yield(i, r) {
				return
			}
			i += size
		}
	}
}

// appendHead appends the first n characters.
func (s spelling) appendHead(to []rune, n int) []rune {
	for _, r := range s.characters() {
		if n == 0 {
			break
		}
		to = append(to, r)
		n--
	}
	return to
}

// cut divides the text after n characters.
func (s spelling) cut(n int) (before, after spelling) {
	for i := range s.characters() {
		if n == 0 {
			return spelling{s.bytes[:i], s.escaped}, spelling{s.bytes[i:], s.escaped}
		}
		n--
	}
	return s, spelling{}
}

// replace passes each character to change, which must return one of the same size in UTF-8.
func (s spelling) replace(change func(rune) rune) {
	for i := 0; i < len(s.bytes); {
		old, size := s.at(i)
		r := change(old)
		to := s.bytes[i:i]
		switch {
		case r == old:
		case r < 0:
			s.bytes[i] = byte(-r)
		case size == escapeSize:
			_ = fmt.Appendf(to, `\u%04x`, r)
		case size == pairSize:
			high, low := utf16.EncodeRune(r)
			_ = fmt.Appendf(to, `\u%04x\u%04x`, high, low)
		default:
			_ = utf8.AppendRune(to, r)
		}
		i += size
	}
}
