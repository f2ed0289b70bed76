package service

import (
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/record/internal/proxy"
)

// allowingForSDKs returns a route's handler for a command whose SDKs do not agree on what a base URL means.
func (s *proxying) allowingForSDKs(r *route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch provider := r.upstream.Provider.Name; {
		case provider == "anthropic" && lacksVersion(request, r.upstream.parsed):
			r.handler.ServeHTTP(w, askingFor(request, "/v1"+request.RequestURI))
		case provider == "openai" && isForAzure(request) && !isAzure(r.upstream.parsed):
			s.passToAzure(w, request)
		default:
			r.handler.ServeHTTP(w, request)
		}
	})
}

func askingFor(request *http.Request, target string) *http.Request {
	changed := *request
	changed.RequestURI = target
	return &changed
}

var endsInVersion = regexp.MustCompile(`/v\d[^/]*/?$`)

// lacksVersion finds the requests of Vercel's Anthropic provider, which expects
// /v1 in the base URL where Anthropic's own SDKs add it.
func lacksVersion(request *http.Request, upstream *url.URL) bool {
	return strings.HasPrefix(request.URL.Path+"/", "/messages/") && !request.URL.IsAbs() && !endsInVersion.MatchString(upstream.Path)
}

// isForAzure finds the requests of npm's AzureOpenAI, which prefers OPENAI_BASE_URL to its own variable.
func isForAzure(request *http.Request) bool {
	// A client that adds /openai was given our address as its Azure endpoint, on purpose.
	if strings.HasPrefix(request.URL.Path, "/openai/") || request.URL.IsAbs() {
		return false
	}
	return strings.Contains("&"+request.URL.RawQuery, "&api-version=")
}

var azureHost = regexp.MustCompile(`(?i)\.(azure\.(com|us|cn)|azure-api\.(net|us|cn))$`)

func isAzure(upstream *url.URL) bool {
	endpoint, err := url.Parse(os.Getenv("AZURE_OPENAI_ENDPOINT"))
	if err == nil && endpoint.Host == upstream.Host {
		return true
	}
	return azureHost.MatchString(upstream.Hostname()) || strings.Contains(upstream.Path, "/deployments/")
}

func (s *proxying) passToAzure(w http.ResponseWriter, request *http.Request) {
	i := slices.IndexFunc(s.routes, func(r *route) bool { return r.upstream.Provider.Name == "azure" })
	if i >= 0 {
		s.routes[i].handler.ServeHTTP(w, askingFor(request, "/openai"+strings.TrimPrefix(request.RequestURI, "/v1")))
		return
	}
	const refusal = "a request for Azure was not sent to the openai upstream, which would have got its key; " +
		"add --upstream azure=URL, or set AZURE_OPENAI_ENDPOINT to the openai upstream if that is meant to get it"
	s.refusedAzure.Do(func() { s.console.logger.Warn(refusal) })
	proxy.Refuse(w, http.StatusMisdirectedRequest, refusal)
}
