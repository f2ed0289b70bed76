package redact

import (
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// URL redacts the user info and the secret parameters of a URL, or of a path
// and query. Every other byte is kept, and the input need not be well formed.
func URL(s string) string {
	end := strings.IndexAny(s, "?#")
	if end < 0 {
		end = len(s)
	}
	var clean strings.Builder
	clean.WriteString(replaceTokens(withoutUserInfo(s[:end]), isTokenInPath))
	for rest := s[end:]; rest != ""; {
		clean.WriteByte(rest[0])
		parameter := rest[1:]
		if next := strings.IndexAny(parameter, "&#"); next >= 0 {
			parameter = parameter[:next]
		}
		clean.WriteString(redactParameter(parameter))
		rest = rest[1+len(parameter):]
	}
	return clean.String()
}

// redactParameter allows for ";", which some servers take as a separator and
// others as part of the value: all that follows a secret name goes with it.
func redactParameter(parameter string) string {
	for start := 0; start < len(parameter); {
		pair, _, more := strings.Cut(parameter[start:], ";")
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case holdsSecret(name):
			return parameter[:start] + tape.Redacted
		case isSecretParameter(unescape(name)) && (value != "" || more), holdsSecret(value):
			return parameter[:start] + name + "=" + tape.Redacted
		}
		start += len(pair) + 1
	}
	return parameter
}

// withoutUserInfo drops the user info, since a marker there would not parse as a URL.
func withoutUserInfo(s string) string {
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok {
		return s
	}
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
}

var urlInText = regexp.MustCompile(`[^\s"<>]*(?:://|\?)[^\s"<>]+`)

// Text redacts the URLs in a message, and the words that have the shape of a key.
func Text(s string) string {
	if strings.Contains(s, "?") || strings.Contains(s, "://") {
		s = urlInText.ReplaceAllStringFunc(s, URL)
	}
	return replaceTokens(s, isToken)
}
