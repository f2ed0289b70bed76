package source

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	// secretEndings end the names under which logins, token services and hosted
	// tools put credentials. A recording holds those beside the model's traffic.
	secretEndings = []string{
		"apikey", "accesskey", "privatekey", "password", "secret", "assertion", "authorization", "connectionstring",
		"accesstoken", "refreshtoken", "idtoken", "sessiontoken", "authtoken", "authorizationtoken", "subjecttoken",
	}
	// conversation holds what was said to a model or by it, which is evidence and stays as it is.
	conversation = []string{
		"messages", "message", "input", "inputs", "contents", "content", "choices", "candidates", "output", "outputs", "delta", "properties",
	}
	// awsCredentials is how AWS's token service answers.
	awsCredentials = regexp.MustCompile(`(<(?:SecretAccessKey|SessionToken)>)[^<]+`)
)

const (
	// minSecretLength tells a credential from a model's token, or from a test's stand-in for a key.
	minSecretLength = 16
	maxSecretDepth  = 8
)

func plainName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", "")
}

func isSecretField(name string) bool {
	name = plainName(name)
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// redactJSON replaces secret strings, and keeps every other byte.
func redactJSON(text string) string {
	var clean strings.Builder
	copied := 0
	var walk func(value gjson.Result, parent string, depth int)
	walk = func(value gjson.Result, parent string, depth int) {
		for key, member := range value.ForEach {
			switch {
			case member.Type == gjson.JSON && depth < maxSecretDepth && !slices.Contains(conversation, key.Str):
				walk(member, key.Str, depth+1)
			case member.Type == gjson.String && member.Index > copied:
				if redacted := redactMember(parent, key.Str, member.Str, depth); redacted != member.Str {
					clean.WriteString(text[copied:member.Index] + strconv.Quote(redacted))
					copied = member.Index + len(member.Raw)
				}
			}
		}
	}
	walk(gjson.Parse(text), "", 0)
	return clean.String() + text[copied:]
}

func redactMember(parent, name, value string, depth int) string {
	switch {
	case value == "":
	case isSecretField(name),
		name == "token" && depth == 0 && len(value) >= minSecretLength,
		name == "value" && isSecretField(parent),
		(parent == "authentication" || strings.HasSuffix(plainName(parent), "headers")) && redact.IsSecretHeader(name):
		return tape.Redacted
	case strings.HasSuffix(name, "url") && strings.HasPrefix(value, "http"):
		return redact.URL(value)
	}
	return value
}

// withoutEchoes takes the request's own credentials out of an error that quotes them.
func withoutEchoes(body []byte, sent tape.Headers) []byte {
	text := string(body)
	for _, h := range sent {
		if secret := h.Value[strings.LastIndexByte(h.Value, ' ')+1:]; len(secret) >= minSecretLength && redact.IsSecretHeader(h.Name) {
			text = strings.ReplaceAll(text, secret, tape.Redacted)
		}
	}
	return []byte(text)
}
