package redact

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
)

// shortestSecret leaves out words such as "Bearer" and placeholder keys such as "EMPTY".
const shortestSecret = 12

// Secrets are the credentials of one request, which a server may quote when it refuses them.
type Secrets []string

// SecretsOf finds the credentials in a request's headers and query.
func SecretsOf(headers http.Header, query url.Values, extra ...string) (secrets Secrets) {
	add := func(values []string) {
		for _, value := range values {
			for word := range strings.FieldsSeq(value) {
				if len(word) >= shortestSecret {
					secrets = append(secrets, word)
				}
			}
		}
	}
	for name, values := range headers {
		if IsSecretHeader(strings.ToLower(name), extra...) {
			add(values)
		}
	}
	for name, values := range query {
		if isSecretParameter(name) {
			add(values)
		}
	}
	return secrets
}

// Mask returns data with asterisks for each secret, so that its length is kept. It does not change data.
func (s Secrets) Mask(data []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(data, []byte(secret)) {
			data = bytes.ReplaceAll(data, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
		}
	}
	return data
}
