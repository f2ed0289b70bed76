package child

import (
	"fmt"
	"strings"
)

// A Provider is a family of SDKs, which find their server and their key through
// environment variables. The zero value stands for no provider, and sets none.
type Provider struct {
	Name string
	// KeyVariable is where the SDKs look for a key.
	KeyVariable string
	// BasePath is the part of the API's path that the SDKs expect in their base URL.
	BasePath string

	urlVariables []string
	// needsKey is true if the SDKs refuse to start without a key.
	needsKey bool
}

var providers = []Provider{
	{Name: "openai", urlVariables: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, BasePath: "/v1", KeyVariable: "OPENAI_API_KEY", needsKey: true},
	{Name: "anthropic", urlVariables: []string{"ANTHROPIC_BASE_URL"}, KeyVariable: "ANTHROPIC_API_KEY", needsKey: true},
	{Name: "gemini", urlVariables: []string{"GOOGLE_GEMINI_BASE_URL"}, KeyVariable: "GEMINI_API_KEY"},
	{Name: "azure", urlVariables: []string{"AZURE_OPENAI_ENDPOINT"}, KeyVariable: "AZURE_OPENAI_API_KEY"},
	{Name: "cohere", urlVariables: []string{"CO_API_URL"}, KeyVariable: "CO_API_KEY"},
	{Name: "groq", urlVariables: []string{"GROQ_BASE_URL"}, KeyVariable: "GROQ_API_KEY"},
	{Name: "ollama", urlVariables: []string{"OLLAMA_HOST"}, KeyVariable: "OLLAMA_API_KEY"},
}

// ProviderNames lists the providers, for help and error messages.
func ProviderNames() string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}

// FindProvider returns the provider of that name, in any case.
func FindProvider(name string) (Provider, error) {
	for _, p := range providers {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	return Provider{}, fmt.Errorf("there is no provider %q; use one of %s", name, ProviderNames())
}
