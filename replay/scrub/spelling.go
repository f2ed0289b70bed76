package scrub

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A spelling is text as it stands in a body, which is rewritten in place.
type spelling struct {
	bytes []byte
	// escaped means the inside of a valid JSON string.
	escaped bool
}

// at returns the character at i and its size. A byte that is not UTF-8 comes back negated.
func (s spelling) at(i int) (r rune, size int) {
	rest := s.bytes[i:]
	if !s.escaped || rest[0] != '\\' {
		if r, size = utf8.DecodeRune(rest); r == utf8.RuneError && size == 1 {
			r = -rune(rest[0])
		}
		return r, size
	}
	if rest[1] != 'u' {
		return rune("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[1])]), 2
	}
	r = hex(rest[2:6])
	if len(rest) >= 12 && string(rest[6:8]) == `\u` {
		if pair := utf16.DecodeRune(r, hex(rest[8:12])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func hex(digits []byte) rune {
	n, _ := strconv.ParseUint(string(digits), 16, 16)
	return rune(n)
}

// rewrite lets change replace each character by one of the same size.
func (s spelling) rewrite(change func([]rune)) {
	text := make([]rune, 0, len(s.bytes))
	for i := 0; i < len(s.bytes); {
		r, size := s.at(i)
		text, i = append(text, r), i+size
	}
	change(text)
	i := 0
	for _, r := range text {
		old, size := s.at(i)
		switch to := s.bytes[i:i]; {
		case r == old:
		case r < 0:
			s.bytes[i] = byte(-r)
		case size == 6:
			_ = fmt.Appendf(to, `\u%04x`, r)
		case size == 12:
			high, low := utf16.EncodeRune(r)
			_ = fmt.Appendf(to, `\u%04x\u%04x`, high, low)
		default:
			_ = utf8.AppendRune(to, r)
		}
		i += size
	}
}
