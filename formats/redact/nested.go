package redact

import (
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

var (
	// authScheme matches "Bearer KEY", and not a challenge such as `Bearer resource="..."`.
	authScheme   = regexp.MustCompile(`(?i)(?:^|[:="'] ?)(?:bearer|basic)[ +][\w.~+/-]{8,}(?:=*(?:$|[,;&])|["'\\])`)
	userPassword = regexp.MustCompile(`://[^\s/@"]+@`)
	escape       = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
)

// holdsSecret reports whether a value has a credential inside it, even under percent-encoding.
func holdsSecret(value string) bool {
	const deepestEncoding = 3
	for range deepestEncoding + 1 {
		if plainlyHoldsSecret(value) {
			return true
		}
		plain := unescape(value)
		if plain == value {
			break
		}
		value = plain
	}
	return false
}

func plainlyHoldsSecret(value string) bool {
	return replaceTokens(value, isToken) != value ||
		hasSecretField(value) ||
		strings.Contains(value, "PRIVATE") && strings.Contains(value, "KEY--") ||
		strings.Contains(value, "@") && userPassword.MatchString(value) ||
		strings.ContainsAny(value, " +") && authScheme.MatchString(value)
}

// hasSecretField looks for a secret name that has a value: "name": as in JSON,
// perhaps itself quoted inside JSON, or name= as in a query or a cookie.
func hasSecretField(text string) bool {
	for i := range len(text) {
		before := text[:i]
		switch text[i] {
		case '=':
		case ':':
			before = strings.TrimRight(before, " \t")
			if !strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, "'") {
				continue
			}
			before = strings.TrimRight(before, `"'\`)
		default:
			continue
		}
		if hasValue(text[i+1:]) && IsSecretHeader(lastWord(before)) {
			return true
		}
	}
	return false
}

// hasValue is false at the padding that ends base64, and before a value that is already redacted.
func hasValue(rest string) bool {
	return rest != "" && !strings.ContainsAny(rest[:1], "=&;,") && !strings.HasPrefix(rest, tape.Redacted)
}

func lastWord(s string) string {
	start := len(s)
	for start > 0 && isWordByte(s[start-1]) {
		start--
	}
	return s[start:]
}

// unescape undoes percent-encoding, and keeps an escape that is malformed.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return escape.ReplaceAllStringFunc(s, func(escaped string) string {
		plain, _ := hex.DecodeString(escaped[1:]) // the pattern has checked it
		return string(plain)
	})
}
