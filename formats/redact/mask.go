package redact

import (
	"bytes"
	"fmt"
	"slices"
)

// MaskError returns data with an asterisk for each byte of a secret, so that its
// length is kept. It does not change data, and copies it only if it has to.
func (s *Secrets) MaskError(data []byte) []byte { return s.mask(data, true) }

// Mask is [Secrets.MaskError] for data that need not be an error. Unless it looks
// like one, secrets that could be ordinary text are left alone.
func (s *Secrets) Mask(data []byte) []byte {
	hasDoubtful := slices.ContainsFunc(s.all, func(one secret) bool { return !one.certain })
	return s.mask(data, hasDoubtful && looksLikeError(data))
}

// looksLikeError finds the errors that are sent under status 200, in a body or as an event.
func looksLikeError(data []byte) bool {
	_, rest, found := bytes.Cut(data, []byte(`"error"`))
	if found && !bytes.HasPrefix(bytes.TrimLeft(rest, ": "), []byte("null")) {
		return true
	}
	return bytes.Contains(data, []byte("event: error"))
}

func (s *Secrets) mask(data []byte, isError bool) []byte {
	masked := data
	copied := false
	for _, one := range s.all {
		if !one.certain && !isError {
			continue
		}
		for start, end := one.find(data, 0); start >= 0; start, end = one.find(data, end) {
			if !copied {
				masked = bytes.Clone(data)
				copied = true
			}
			for i := start; i < end; i++ {
				masked[i] = '*'
			}
		}
	}
	return masked
}

// find returns where data next quotes the secret, or -1.
func (s secret) find(data []byte, from int) (start, end int) {
	// A long secret is often quoted cut short.
	const enough = 40
	isLong := len(s.lead)+len(s.rest) >= longSecret
	for {
		at := bytes.Index(data[from:], s.lead)
		if at < 0 {
			return -1, -1
		}
		start = from + at
		size, matched := commonPrefix(data[start+len(s.lead):], s.rest)
		end = start + len(s.lead) + size
		if matched >= min(len(s.rest), enough) && (isLong || isWholeValue(data, start, end)) {
			return start, end
		}
		from = start + 1
	}
}

// isWholeValue reports whether data[start:end] is neither part of a longer word nor a key in JSON.
func isWholeValue(data []byte, start, end int) bool {
	afterEscape := start >= 3 && data[start-3] == '%'
	if start > 0 && isAlphanumeric(data[start-1]) && !afterEscape {
		return false
	}
	return end == len(data) || !isAlphanumeric(data[end]) && !bytes.HasPrefix(data[end:], []byte(`":`))
}

// commonPrefix returns how many bytes of data spell how many of text. They may be escaped as in a URL or in JSON.
func commonPrefix(data []byte, text string) (size, matched int) {
	for ; matched < len(text); matched++ {
		more := spellingSize(data[size:], text[matched])
		if more == 0 {
			break
		}
		size += more
	}
	return size, matched
}

// spellingSize returns how many bytes at the start of data stand for c, or 0.
func spellingSize(data []byte, c byte) int {
	if len(data) == 0 {
		return 0
	}
	if data[0] == '%' || data[0] == '\\' {
		for _, escaped := range [][]byte{fmt.Appendf(nil, "%%%02x", c), fmt.Appendf(nil, `\u%04x`, c), {'\\', c}} {
			if bytes.EqualFold(data[:min(len(data), len(escaped))], escaped) {
				return len(escaped)
			}
		}
	}
	// In a query, "+" and a space are one character.
	if data[0] == c || c == '+' && data[0] == ' ' || c == ' ' && data[0] == '+' {
		return 1
	}
	return 0
}
