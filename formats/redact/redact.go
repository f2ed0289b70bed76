// Package redact takes credentials out of headers and URLs before they are
// stored or logged. It is shared between tokentape's folders and is not API.
package redact

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// Exchange redacts x in place: its target, URL, headers, trailers and error.
// The extra names are further headers to treat as secret.
func Exchange(x *tape.Exchange, extra ...string) {
	x.Request.Target, x.Request.URL = URL(x.Request.Target), URL(x.Request.URL)
	x.Request.Headers = Headers(x.Request.Headers, extra...)
	x.Response.Headers = Headers(x.Response.Headers, extra...)
	x.End.Trailers = Headers(x.End.Trailers, extra...)
	x.End.Error = Text(x.End.Error)
}

// Headers returns a copy of headers with names in lower case and no secrets.
func Headers(headers tape.Headers, extra ...string) tape.Headers {
	clean := slices.Clone(headers)
	for i, h := range clean {
		clean[i] = header(h.Name, h.Value, extra)
	}
	return clean
}

// HTTPHeader is [Headers] for net/http's form. Names come out sorted, since
// their order on the wire is not known.
func HTTPHeader(headers http.Header, extra ...string) tape.Headers {
	var clean tape.Headers
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		for _, value := range headers[name] {
			clean = append(clean, header(name, value, extra))
		}
	}
	return clean
}

func header(name, value string, extra []string) tape.Header {
	name = strings.ToLower(name)
	if IsSecretHeader(name, extra...) {
		return tape.Header{Name: name, Value: tape.Redacted}
	}
	// Referer, Location, Link and many a gateway's own headers carry URLs.
	return tape.Header{Name: name, Value: Text(value)}
}

// URL redacts the user info and the secret parameters of a URL, or of a path
// and query. Every other byte is kept, and the input need not be well formed.
func URL(s string) string {
	end := strings.IndexAny(s, "?#")
	if end < 0 {
		return withoutUserInfo(s)
	}
	var clean strings.Builder
	clean.WriteString(withoutUserInfo(s[:end]))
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
// others as part of the value.
func redactParameter(parameter string) string {
	first, others, more := strings.Cut(parameter, ";")
	if name, value, _ := strings.Cut(first, "="); value != "" || more {
		if isSecretParameter(unescape(name)) {
			return name + "=" + tape.Redacted
		}
	}
	if more {
		return first + ";" + redactParameter(others)
	}
	return parameter
}

func unescape(name string) string {
	if plain, err := url.QueryUnescape(name); err == nil {
		return plain
	}
	return name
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

// Text redacts the URLs in a message.
func Text(s string) string {
	if !strings.Contains(s, "?") && !strings.Contains(s, "://") {
		return s
	}
	return urlInText.ReplaceAllStringFunc(s, URL)
}
