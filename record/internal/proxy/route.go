package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tokentape/tokentape/formats/redact"
)

// ParseURL checks the URL of an upstream. Its errors hold no secrets.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		shown := redact.URL(text[strings.LastIndexByte(text, '@')+1:])
		return nil, fmt.Errorf("%q is not an http or https URL; give one like http://127.0.0.1:8000", shown)
	}
	return u, nil
}

// route returns the upstream's path and query for a client's, byte for byte.
func route(base *url.URL, target string) string {
	if target == "*" {
		return target
	}
	path, query, hasQuery := strings.Cut(target, "?")
	prefix := missingPrefix(strings.TrimSuffix(base.EscapedPath(), "/"), path)
	switch {
	case base.RawQuery != "" && query != "":
		return prefix + path + "?" + base.RawQuery + "&" + query
	case base.RawQuery != "" || hasQuery:
		return prefix + path + "?" + base.RawQuery + query
	default:
		return prefix + path
	}
}

var versionSegment = regexp.MustCompile(`/v\d[^/]*`)

// missingPrefix returns the part of the upstream's path that the client's
// lacks. Each is configured with or without the API's /v1, /v1beta or /openai/v1.
func missingPrefix(base, path string) string {
	for i := range len(base) {
		if shared := base[i:]; base[i] == '/' && strings.HasPrefix(path+"/", shared+"/") && versionSegment.MatchString(shared) {
			return base[:i]
		}
	}
	if rest, ok := strings.CutSuffix(base, "/v1"); ok {
		if at := versionSegment.FindStringIndex(path); at != nil && at[0] == 0 {
			return rest // the client has chosen another version
		}
	}
	return base
}

// outgoing returns the request to send upstream, as yet without a body.
func outgoing(base *url.URL, r *http.Request, target string) *http.Request {
	path, query, hasQuery := strings.Cut(target, "?")
	u := &url.URL{Scheme: base.Scheme, Host: base.Host, Opaque: path, RawQuery: query, ForceQuery: hasQuery}
	if strings.HasPrefix(path, "//") { // as Opaque it would be taken for a host
		u.Path, _ = url.PathUnescape(path) // the server has parsed it
		u.RawPath = path
		u.Opaque = ""
	}
	out := &http.Request{
		Method: r.Method, URL: u, Host: base.Host, Header: make(http.Header, len(r.Header)),
		Proto: r.Proto, ProtoMajor: r.ProtoMajor, ProtoMinor: r.ProtoMinor, ContentLength: r.ContentLength, Trailer: r.Trailer,
	}
	copyEndToEnd(out.Header, r.Header)
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header.Set("User-Agent", "") // or net/http sends its own
	}
	if hasToken(r.Header["Te"], "trailers") {
		out.Header.Set("Te", "trailers")
	}
	// An offer of h2c is declined, as it would hide the exchange inside HTTP/2 frames.
	if protocol := r.Header.Get("Upgrade"); protocol != "" && protocol != "h2c" && hasToken(r.Header["Connection"], "upgrade") {
		out.Header.Set("Connection", "Upgrade")
		out.Header.Set("Upgrade", protocol)
	}
	if base.User != nil && out.Header.Get("Authorization") == "" {
		password, _ := base.User.Password()
		out.SetBasicAuth(base.User.Username(), password)
	}
	return out
}
