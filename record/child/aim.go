package child

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A Server is a port of ours that a command is to use.
type Server struct {
	// Origin is its URL, as in "http://127.0.0.1:8787".
	Origin string
	// Provider says whose SDKs are pointed at it.
	Provider Provider
	// Upstream is the server that it stands for, if any.
	Upstream url.URL
}

// versionedPath matches a base path that names an API version of its own, such
// as /v1beta/openai or /api/v4.
var versionedPath = regexp.MustCompile(`/v\d[^/]*(/|$)`)

func (s Server) upstreamPath() string { return strings.TrimSuffix(s.Upstream.Path, "/") }

// baseURL returns what the provider's SDKs need in order to reach the upstream through the server.
func (s Server) baseURL() string {
	if s.hasWholeBase() && !strings.HasSuffix(s.upstreamPath(), s.Provider.BasePath) {
		return s.Origin
	}
	return s.Origin + s.Provider.BasePath
}

// hasWholeBase reports whether the upstream's URL is known to be all that goes before /chat/completions.
func (s Server) hasWholeBase() bool {
	const databricks = "/serving-endpoints"
	path := s.upstreamPath()
	if versionedPath.MatchString(path) || strings.HasSuffix(path, databricks) {
		return true
	}
	// Without us, the command would have used that URL as it is.
	return path != "" && slices.ContainsFunc(s.Provider.urlVariables, func(name string) bool {
		own, err := url.Parse(os.Getenv(name))
		return err == nil && own.Host == s.Upstream.Host && strings.TrimSuffix(own.Path, "/") == path
	})
}

// GuessesBasePath reports whether the provider's base path is added to an upstream's path that may not want it.
func (s Server) GuessesBasePath() bool {
	return s.Provider.BasePath != "" && s.upstreamPath() != "" && !s.hasWholeBase()
}

// Aim points a command at servers of ours. It returns the command with the first
// server in place of {url}, and the NAME=value pairs to add to its environment.
//
// Only the variables of the servers' providers are set: another provider's SDK
// would send its key to the wrong upstream.
func Aim(command []string, servers []Server) (aimed, environment []string) {
	first := servers[0].Origin
	for _, argument := range command {
		aimed = append(aimed, strings.ReplaceAll(argument, "{url}", first))
	}
	environment = []string{"TOKENTAPE_URL=" + first}
	for _, server := range servers {
		for _, name := range server.Provider.urlVariables {
			environment = append(environment, name+"="+server.baseURL())
		}
		// Claude Code turns its tool search off for any base URL but Anthropic's own, and then sends other prompts.
		if server.Provider.Name == "anthropic" && server.Upstream.Hostname() == "api.anthropic.com" && os.Getenv("ENABLE_TOOL_SEARCH") == "" {
			environment = append(environment, "ENABLE_TOOL_SEARCH=true")
		}
	}
	return aimed, append(environment, bypassingProxies(servers)...)
}

// bypassingProxies keeps a command's requests, and their keys, from going to its
// http_proxy instead of us. Programs differ in which spelling they prefer.
func bypassingProxies(servers []Server) []string {
	lower := os.Getenv("no_proxy")
	upper := os.Getenv("NO_PROXY")
	return []string{"no_proxy=" + withHosts(cmp.Or(lower, upper), servers), "NO_PROXY=" + withHosts(cmp.Or(upper, lower), servers)}
}

func withHosts(list string, servers []Server) string {
	if strings.TrimSpace(list) == "*" { // which means every host only while it stands alone
		return list
	}
	for _, server := range servers {
		origin, err := url.Parse(server.Origin)
		if err == nil && !slices.Contains(strings.Split(list, ","), origin.Hostname()) {
			list = strings.TrimPrefix(list+","+origin.Hostname(), ",")
		}
	}
	return list
}

// AimAtReplay is [Aim] for a replay. Every provider's variables are set: a
// replay passes nothing on, so no key can reach the wrong provider.
func AimAtReplay(command []string, origin string) (aimed, environment []string) {
	servers := make([]Server, len(providers))
	for i, p := range providers {
		servers[i] = Server{Origin: origin, Provider: p}
	}
	aimed, environment = Aim(command, servers)
	for _, p := range providers {
		if p.needsKey && os.Getenv(p.KeyVariable) == "" {
			environment = append(environment, p.KeyVariable+"=replay")
		}
	}
	return aimed, environment
}
