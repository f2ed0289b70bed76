package redact

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	// A secret of longSecret characters is not taken for part of an ordinary word.
	longSecret = 12
	// shortestSecret leaves out stand-ins such as "x", and shortestCookie settings such as theme=dark.
	shortestSecret = 4
	shortestCookie = 8
	// mostSecrets bounds the time that the search of a chunk takes.
	mostSecrets = 64
)

// notSecrets are the schemes of an Authorization header, the keys that people
// give a server that checks none, and JSON's own words.
var notSecrets = strings.Fields(`bearer basic token apikey api-key digest negotiate
	empty none dummy test fake ollama vllm local unused true false null`)

// Secrets are the credentials of one request, which a server may quote back.
// The zero value has none.
type Secrets struct {
	all []secret
}

type secret struct {
	// lead is the first few letters and digits, which no escaping changes, and rest is what follows.
	lead []byte
	rest string
	// certain is false for a value that could as well be ordinary text, such as a
	// short key or the model's name in x-routing-key. It is masked in errors only.
	certain bool
}

// SecretsOf finds the credentials in a request's headers, and in the URL that it
// is sent to. The extra names are further headers to treat as secret.
func SecretsOf(headers http.Header, sentTo string, extra ...string) Secrets {
	var s Secrets
	s.addURL(sentTo)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if name == "Cookie" {
			continue
		}
		isSecret := IsSecretHeader(name, extra...)
		for _, value := range headers[name] {
			s.addHeader(name, value, isSecret)
		}
	}
	// Cookies come last, so that a crowd of them cannot push out a key.
	for _, line := range headers["Cookie"] {
		s.addCookies(line)
	}
	return s
}

// None reports whether there is nothing to mask.
func (s *Secrets) None() bool { return len(s.all) == 0 }

func (s *Secrets) addURL(text string) {
	base, query, _ := strings.Cut(text, "?")
	if u, err := url.Parse(base); err == nil && u.User != nil {
		password, _ := u.User.Password()
		s.addBasic(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if isSecretParameter(unescape(name)) {
			s.add(unescape(value), namesAKey(name))
		} else {
			s.addNested(value)
		}
	}
}

func (s *Secrets) addHeader(name, value string, isSecret bool) {
	scheme, credentials, _ := strings.Cut(value, " ")
	switch {
	case !isSecret:
		s.addNested(value)
	case strings.EqualFold(scheme, "Basic"):
		s.addBasic(credentials)
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
		s.addLongWords(value)
	default:
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ' ' || r == ',' }) {
			s.add(word, namesAKey(name))
		}
	}
}

// namesAKey is false for the secret names that often hold something else, such as x-cache-key.
func namesAKey(name string) bool {
	name = squash(strings.ToLower(name))
	if name == "key" || strings.HasSuffix(name, "apikey") {
		return true
	}
	return !strings.HasSuffix(name, "key") && !strings.HasSuffix(name, "session") && name != "secwebsocketprotocol"
}

func (s *Secrets) addBasic(encoded string) {
	s.add(encoded, true)
	user, password, _ := strings.Cut(decodeBase64(encoded), ":")
	if password == "" {
		password = user // some services take the key as the user's name
	}
	s.add(password, true)
}

func (s *Secrets) addCookies(line string) {
	for cookie := range strings.SplitSeq(line, ";") {
		value := cookie[strings.IndexByte(cookie, '=')+1:]
		if len(value) >= shortestCookie {
			s.add(unescape(strings.TrimSpace(value)), false)
		}
	}
}

// addNested is for a value under an innocent name.
func (s *Secrets) addNested(value string) {
	if !holdsSecret(value) {
		return
	}
	plain := unescape(value)
	s.addLongWords(plain)
	for pair := range strings.FieldsFuncSeq(plain, func(r rune) bool { return strings.ContainsRune("?&;#", r) }) {
		if name, inner, _ := strings.Cut(pair, "="); isSecretParameter(name) {
			s.add(inner, namesAKey(name))
		}
	}
}

// addLongWords takes from JSON, a URL or the like the words that could be keys.
func (s *Secrets) addLongWords(text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 127 || !isWordByte(byte(r)) }) {
		if len(word) >= longSecret {
			s.add(word, isToken(word))
		}
	}
}

func (s *Secrets) add(text string, isKey bool) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r > 127 || !isAlphanumeric(byte(r)) })
	text = strings.TrimRight(text, `"`)
	if len(text) < shortestSecret || len(s.all) == mostSecrets || slices.Contains(notSecrets, strings.ToLower(text)) {
		return
	}
	lead := 0
	for lead < min(len(text), longSecret) && isAlphanumeric(text[lead]) {
		lead++
	}
	certain := len(text) >= longSecret && (isKey || longestRun(text) >= longSecret)
	s.all = append(s.all, secret{lead: []byte(text[:lead]), rest: text[lead:], certain: certain})
}
