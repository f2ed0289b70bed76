package scrub

import (
	"mime"
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	modelName   = regexp.MustCompile(`^[\w./:@+%-]{1,200}$`)
	smallNumber = regexp.MustCompile(`^-?\d{1,6}$`)
	measurement = regexp.MustCompile(`^(\d+(\.\d+)?(ms|[smh])?){1,3}$`)
	// transportError finds what a connection's error says beyond addresses and URLs.
	transportError = regexp.MustCompile(`connection (refused|reset by peer)|unexpected EOF|broken pipe|i/o timeout|` +
		`context (canceled|deadline exceeded)|no such host|no space left on device|(INTERNAL|PROTOCOL)_ERROR|REFUSED_STREAM|\bEOF\b`)
)

// plainHeaders describe the transfer and not who made it.
var plainHeaders = setOf(`accept accept-encoding anthropic-version cache-control connection content-length date grpc-accept-encoding
	grpc-encoding grpc-status grpc-timeout inference-header-content-length keep-alive te trailer transfer-encoding
	triton_grpc_error upgrade x-accel-buffering x-dashscope-sse`)

func (s *session) headers(headers tape.Headers) tape.Headers {
	compressed := headers.Get("content-encoding") != ""
	clean := headers[:0:0]
	for _, h := range redact.Headers(headers) {
		switch {
		case compressed && (h.Name == "content-encoding" || h.Name == "content-length"):
			continue // the body is stored decompressed
		case h.Name == "content-type":
			h.Value = s.contentType(h.Value)
		case plainHeaders[h.Name]:
		case h.Value == tape.Redacted || isStructure(h.Name) && isMeasure(h.Name) && measurement.MatchString(h.Value):
			h.Name = s.unknownWords(h.Name)
		default:
			h = tape.Header{Name: s.unknownWords(h.Name), Value: s.name(h.Value)}
		}
		clean = append(clean, h)
	}
	return clean
}

func (s *session) contentType(value string) string {
	_, params, err := mime.ParseMediaType(value)
	if delete(params, "charset"); err == nil && len(params) == 0 {
		return value
	}
	return s.unknownWords(value)
}

// name returns a pseudonym. Percent signs go, since their digits would no longer be hexadecimal.
func (s *session) name(name string) string {
	spelled := []byte(strings.ReplaceAll(name, "%", "x"))
	spelling{bytes: spelled}.rewrite(s.names.rename)
	return string(spelled)
}

// unknownWords replaces those words of a host, path or header name that are not an API's.
func (s *session) unknownWords(name string) string {
	spelled := []byte(strings.ReplaceAll(name, "%", "x"))
	for start, end := range splitWords(string(spelled)) {
		if word := spelled[start:end]; !isKnownWord(string(word)) {
			spelling{bytes: word}.rewrite(s.names.rename)
		}
	}
	return string(spelled)
}

func (s *session) structureOrName(value []byte) {
	if !isStructure(string(value)) {
		spelling{bytes: value}.rewrite(s.names.rename)
	}
}

func (s *session) unrelated(value []byte) {
	spelling{bytes: value}.rewrite(func(text []rune) { s.text.scramble(s.freshSalt(), text) })
}

// url scrubs a URL, or a path and query.
func (s *session) url(url string) string {
	url, query, hasQuery := strings.Cut(redact.URL(url), "?")
	var origin string
	if scheme, rest, ok := strings.Cut(url, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		origin, url = scheme+"://"+s.host(host), rest[len(host):]
	}
	segments := strings.Split(url, "/")
	afterModels := false
	for i, segment := range segments {
		if !isStructure(segment) && (!afterModels || !modelName.MatchString(segment)) {
			segments[i] = s.name(segment)
		}
		afterModels = segment == "models" || segment == "model"
	}
	if url = origin + strings.Join(segments, "/"); hasQuery {
		url += "?" + s.query(query)
	}
	return url
}

func (s *session) host(host string) string {
	name, port := host, ""
	if colon := strings.LastIndexByte(host, ':'); colon >= 0 && smallNumber.MatchString(host[colon+1:]) {
		name, port = host[:colon], host[colon:]
	}
	if name == "127.0.0.1" || name == "[::1]" || isStructure(name) {
		return host
	}
	return s.name(strings.NewReplacer("[", "x", "]", "x", ":", "-").Replace(name)) + port
}

func (s *session) query(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		switch {
		case !isStructure(name):
			parameters[i] = s.name(parameter)
		case value != "" && value != tape.Redacted && name != "api-version" && (name != "alt" && name != "beta" && name != "stream" || !isStructure(value)):
			parameters[i] = name + "=" + s.name(value)
		}
	}
	return strings.Join(parameters, "&")
}

// errorText keeps only the phrases that the network stack is known to use.
func (s *session) errorText(text string) string {
	spelled := []byte(text)
	s.unrelated(spelled)
	for _, at := range transportError.FindAllStringIndex(text, -1) {
		copy(spelled[at[0]:], text[at[0]:at[1]])
	}
	return string(spelled)
}
