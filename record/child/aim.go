package child

import (
	"os"
	"strings"
)

// A Server is a port of ours that a command is to use.
type Server struct {
	// Origin is its URL, as in "http://127.0.0.1:8787".
	Origin string
	// Provider says whose SDKs are pointed at it.
	Provider Provider
	// UpstreamPath is the base path of the upstream that it stands for, or "".
	UpstreamPath string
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
		baseURL := server.Provider.baseURL(server.Origin, server.UpstreamPath)
		for _, name := range server.Provider.urlVariables {
			environment = append(environment, name+"="+baseURL)
		}
	}
	return aimed, environment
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
