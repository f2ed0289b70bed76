package store

import (
	"bytes"

	"golang.org/x/text/transform"
)

// NonFiniteToNull turns the NaN and Infinity that Python writes in JSON into null.
type NonFiniteToNull struct{ inString, escaped bool }

// Reset implements [transform.Transformer].
func (f *NonFiniteToNull) Reset() { *f = NonFiniteToNull{} }

// Transform implements [transform.Transformer].
func (f *NonFiniteToNull) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		if len(dst)-written < len("null") {
			return written, read, transform.ErrShortDst
		}
		switch c := src[read]; {
		case c == '\n': // no string spans lines, so a bad line does not spoil the next
			f.Reset()
		case f.escaped:
			f.escaped = false
		case c == '"':
			f.inString = !f.inString
		case f.inString:
			f.escaped = c == '\\'
		case c == 'N' || c == 'I' || c == '-':
			if !atEOF && len(src)-read < len("-Infinity") {
				return written, read, transform.ErrShortSrc
			}
			if n := nonFinitePrefix(src[read:]); n > 0 {
				written += copy(dst[written:], "null")
				read += n - 1
				continue
			}
		}
		dst[written] = src[read]
		written++
	}
	return written, read, nil
}

func nonFinitePrefix(text []byte) int {
	for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text, []byte(word)) {
			return len(word)
		}
	}
	return 0
}
