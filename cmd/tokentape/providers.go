package main

import (
	"fmt"
	"regexp"
	"strings"
)

// A provider is a family of SDKs, which find their server through variables.
type provider struct {
	name      string
	variables []string
	// suffix is the part of the API's path that the SDKs expect in their base URL.
	suffix string
}

var providers = []provider{
	{"openai", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "/v1"},
	{"anthropic", []string{"ANTHROPIC_BASE_URL"}, ""},
	{"gemini", []string{"GOOGLE_GEMINI_BASE_URL"}, ""},
	{"azure", []string{"AZURE_OPENAI_ENDPOINT"}, ""},
	{"cohere", []string{"CO_API_URL"}, ""},
	{"groq", []string{"GROQ_BASE_URL"}, ""},
	{"ollama", []string{"OLLAMA_HOST"}, ""},
}

func providerNames() string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.name
	}
	return strings.Join(names, ", ")
}

func findProvider(name string) (provider, error) {
	for _, p := range providers {
		if strings.EqualFold(p.name, name) {
			return p, nil
		}
	}
	return provider{}, fmt.Errorf("there is no provider %q; use one of %s", name, providerNames())
}

// versionedPath matches a base path that names an API version of its own, such
// as /v1beta/openai or /api/v4.
var versionedPath = regexp.MustCompile(`/v\d[^/]*(/|$)`)

// baseURL returns what the provider's SDKs need in order to reach a server of
// ours at origin, which stands for an upstream with this base path (or "").
func (p provider) baseURL(origin, upstreamPath string) string {
	upstreamPath = strings.TrimSuffix(upstreamPath, "/")
	if versionedPath.MatchString(upstreamPath) && !strings.HasSuffix(upstreamPath, p.suffix) {
		return origin
	}
	return origin + p.suffix
}

// environment returns the NAME=value pairs that point this provider's SDKs,
// and no other's, at [provider.baseURL].
func (p provider) environment(origin, upstreamPath string) []string {
	pairs := make([]string, len(p.variables))
	for i, name := range p.variables {
		pairs[i] = name + "=" + p.baseURL(origin, upstreamPath)
	}
	return pairs
}
