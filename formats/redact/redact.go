// Package redact takes credentials out of headers and URLs before they are
// stored or logged. A credential is known by its name, by the shape of its
// value, or as one that the request carried. The package is shared between
// tokentape's folders and is not API.
package redact

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// Exchange redacts x in place: its target, URL, headers, trailers and error.
// The extra names are further headers to treat as secret.
func Exchange(x *tape.Exchange, extra ...string) {
	x.Request.Target = URL(x.Request.Target)
	x.Request.URL = URL(x.Request.URL)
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
	value = Text(value)
	if holdsSecret(value) {
		value = tape.Redacted
	}
	return tape.Header{Name: name, Value: value}
}
