package jsonview

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

type stringTraits uint8

const (
	escaped stringTraits = 1 << iota
	invalidUTF8
	broken
)

// scanString returns the end of the string whose opening quote is at start, or
// where it is broken.
func scanString(text []byte, start int) (end int, found stringTraits) {
	at := start + 1
	for {
		at = skipPlain(text, at)
		if at >= len(text) {
			return at, broken
		}
		switch b := text[at]; {
		case b == '"':
			return at + 1, found
		case b == '\\':
			size := escapeSize(text[at:])
			if size == 0 {
				return at, broken
			}
			found |= escaped
			at += size
		case b < ' ':
			return at, broken
		default:
			for at < len(text) && text[at] >= utf8.RuneSelf {
				_, size := utf8.DecodeRune(text[at:])
				at += size
				if size == 1 {
					found |= invalidUTF8
				}
			}
		}
	}
}

// skipPlain passes over printable ASCII other than quotes and backslashes, eight bytes at a time.
func skipPlain(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		special := specialBytes(binary.LittleEndian.Uint64(text[at:]))
		if special != 0 {
			return at + bits.TrailingZeros64(special)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] < utf8.RuneSelf && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// specialBytes sets the high bit of the first of eight bytes that is a quote, a backslash,
// below space or above ASCII. It may set those of later bytes too.
func specialBytes(word uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs
}

const shortBytes = 16

// countPlain is skipPlain for a few bytes, without a branch.
func countPlain(text *[shortBytes]byte) int {
	first := bits.TrailingZeros64(specialBytes(binary.LittleEndian.Uint64(text[:8]))) / 8
	second := bits.TrailingZeros64(specialBytes(binary.LittleEndian.Uint64(text[8:]))) / 8
	return first + first/8*second // the second eight count only if all of the first are plain
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func escapeSize(text []byte) int {
	switch {
	case len(text) >= 2 && unescaped[text[1]] != 0:
		return 2
	case codeUnit(text) >= 0:
		return 6
	default:
		return 0
	}
}

// codeUnit returns the value of a leading \uXXXX, or -1.
func codeUnit(text []byte) (unit rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, digit := range text[2:6] {
		switch lower := digit | 0x20; {
		case isDigit(digit):
			unit = unit<<4 | rune(digit-'0')
		case lower >= 'a' && lower <= 'f':
			unit = unit<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// appendUnescaped decodes the inside of a string that scanString accepted.
func appendUnescaped(to, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(to, text...)
		}
		to = append(to, text[:i]...)
		text = text[i:]
		if text[1] != 'u' {
			to = append(to, unescaped[text[1]])
			text = text[2:]
			continue
		}
		r := codeUnit(text)
		text = text[6:]
		if pair := utf16.DecodeRune(r, codeUnit(text)); pair != utf8.RuneError {
			r = pair
			text = text[6:]
		}
		to = utf8.AppendRune(to, r)
	}
}

// scanNumber returns the end of the number at start, or start if there is none.
func scanNumber(text []byte, start int) int {
	at := start
	if at < len(text) && text[at] == '-' {
		at++
	}
	end := skipDigits(text, at)
	if end == at || text[at] == '0' && end > at+1 {
		return start
	}
	if end < len(text) && text[end] == '.' {
		at = end + 1
		end = skipDigits(text, at)
		if end == at {
			return start
		}
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		at = end + 1
		if at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		end = skipDigits(text, at)
		if end == at {
			return start
		}
	}
	return end
}

func skipDigits(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

func isDigit(b byte) bool { return b-'0' <= 9 }
func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\r' || b == '\t') }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
