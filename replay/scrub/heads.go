package scrub

import (
	"mime"
	"net/url"
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	// measureHeader finds the names of limits, counts and timings, and measurement their values.
	measureHeader = regexp.MustCompile(`rate-?limit|-(ms|time|timeout|latency|duration|token-count|retry-count)$`)
	measurement   = regexp.MustCompile(`^(\d+(\.\d+)?(ms|[smh])?){1,3}$`)
	// transportError finds what a connection's error says beyond addresses and URLs.
	transportError = regexp.MustCompile(`connection (refused|reset by peer)|unexpected EOF|broken pipe|i/o timeout|` +
		`context (canceled|deadline exceeded)|no such host|no space left on device|(INTERNAL|PROTOCOL)_ERROR|REFUSED_STREAM|\bEOF\b`)
)

// plainHeaders describe the transfer and not who made it.
var plainHeaders = setOf(`accept accept-encoding anthropic-version cache-control connection content-length date grpc-accept-encoding
	grpc-encoding grpc-status grpc-timeout inference-header-content-length keep-alive retry-after sec-websocket-version te trailer
	transfer-encoding triton_grpc_error upgrade x-accel-buffering x-dashscope-sse`)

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
		case h.Value == tape.Redacted || isStructure(h.Name) && measureHeader.MatchString(h.Name) && measurement.MatchString(h.Value):
			h.Name = s.unknownWords(h.Name)
		default:
			h = tape.Header{Name: s.unknownWords(h.Name), Value: s.pseudonym(h.Value)}
		}
		clean = append(clean, h)
	}
	return clean
}

// contentType keeps a type that has no parameter but its charset. Any other might hold a file's name.
func (s *session) contentType(value string) string {
	_, parameters, err := mime.ParseMediaType(value)
	delete(parameters, "charset")
	if err == nil && len(parameters) == 0 {
		return value
	}
	return s.unknownWords(value)
}

// unknownWords replaces those words of a host, path or header name that are not an API's.
func (s *session) unknownWords(name string) string {
	spelled := []byte(strings.ReplaceAll(name, "%", "x"))
	for start, end := range splitWords(string(spelled)) {
		if word := spelled[start:end]; !isKnownWord(string(word)) {
			s.rename(spelling{bytes: word})
		}
	}
	return string(spelled)
}

// url scrubs a URL, or a path and query.
func (s *session) url(target string) string {
	target, query, hasQuery := strings.Cut(redact.URL(target), "?")
	var origin string
	if scheme, rest, ok := strings.Cut(target, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		origin = scheme + "://" + s.host(host)
		target = rest[len(host):]
	}
	segments := strings.Split(target, "/")
	previous := ""
	for i, segment := range segments {
		switch {
		case isStructure(segment):
		case previous == "models" || previous == "model":
			segments[i] = s.modelInPath(segment)
		default:
			segments[i] = s.segment(segment)
		}
		previous = segment
	}
	target = origin + strings.Join(segments, "/")
	if hasQuery {
		target += "?" + s.query(query)
	}
	return target
}

// segment keeps the method that Google's APIs put after a colon.
func (s *session) segment(segment string) string {
	if name, method, ok := strings.Cut(segment, ":"); ok && isStructure(method) {
		return s.pseudonym(name) + ":" + method
	}
	return s.pseudonym(segment)
}

func (s *session) modelInPath(segment string) string {
	name, err := url.PathUnescape(segment)
	if err != nil || !looksLikeModel([]byte(name)) {
		return s.pseudonym(segment)
	}
	if scrubbed := s.model(name); scrubbed != name {
		return url.PathEscape(scrubbed)
	}
	return segment
}

var portSuffix = regexp.MustCompile(`:\d{1,5}$`)

func (s *session) host(host string) string {
	port := portSuffix.FindString(host)
	name := strings.TrimSuffix(host, port)
	if name == "127.0.0.1" || name == "[::1]" || isStructure(name) {
		return host
	}
	// The stand-in for an IPv6 address would not be one, so it is made a plain name.
	return s.pseudonym(strings.NewReplacer("[", "x", "]", "x", ":", "-").Replace(name)) + port
}

// settingParameters choose a form of the API, by a word.
var settingParameters = setOf("alt beta stream")

func (s *session) query(query string) string {
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		isSetting := name == "api-version" || settingParameters[name] && isStructure(value)
		switch {
		case !isStructure(name):
			parameters[i] = s.pseudonym(parameter)
		case value != "" && value != tape.Redacted && !isSetting:
			parameters[i] = name + "=" + s.pseudonym(value)
		}
	}
	return strings.Join(parameters, "&")
}

// errorText keeps only the phrases that the network stack is known to use.
func (s *session) errorText(text string) string {
	spelled := []byte(text)
	s.scramble(spelled)
	for _, at := range transportError.FindAllStringIndex(text, -1) {
		copy(spelled[at[0]:], text[at[0]:at[1]])
	}
	return string(spelled)
}
