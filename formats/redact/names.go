package redact

import (
	"slices"
	"strings"
)

// Names are judged by their shape, since every gateway invents its own. "Token"
// counts only at the end: x-ratelimit-remaining-tokens and
// x-amzn-bedrock-input-token-count are measurements.
var (
	secretEndings = []string{"key", "token", "auth", "jwt", "sig", "assertion", "session", "passwd", "pwd"}
	secretParts   = []string{
		"authorization", "apikey", "accesskey", "secret", "password", "credential", "signature", "cookie", "bearer",
		"serviceaccountjson", "protectionbypass",
	}

	secretHeaders = []string{
		"authentication", "xauthentication", "xamznoidcdata", "xportkeyconfig", "heliconefallbacks",
		"xllamastackproviderdata", "xogxproviderdata",
		"xbfvk",                // Bifrost's virtual key
		"secwebsocketprotocol", // browsers cannot set headers on a WebSocket, so keys travel as a subprotocol
	}
	harmlessHeaders = []string{"idempotencykey", "xidempotencykey", "secwebsocketkey", "accesscontrolallowcredentials"}

	// Azure Functions and OAuth both call their secret "code".
	secretParameters = []string{"code"}
)

// IsSecretHeader reports whether the named header's value is redacted.
func IsSecretHeader(name string, extra ...string) bool {
	if slices.ContainsFunc(extra, func(e string) bool { return strings.EqualFold(e, name) }) {
		return true
	}
	name = squash(strings.TrimSuffix(strings.ToLower(name), "-bin")) // gRPC's mark of a binary value
	return slices.Contains(secretHeaders, name) || looksSecret(name) && !slices.Contains(harmlessHeaders, name)
}

func isSecretParameter(name string) bool {
	name = squash(strings.ToLower(name))
	return slices.Contains(secretParameters, name) || looksSecret(name)
}

func looksSecret(name string) bool {
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(name, part) })
}

// squash makes api-key, api_key and apikey one name.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_.[] ", r) {
			return -1
		}
		return r
	}, name)
}
