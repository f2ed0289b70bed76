package service

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/record/child"
	"github.com/tokentape/tokentape/record/internal/proxy"
)

// An Upstream is a server that an --upstream flag names.
type Upstream struct {
	// URL may hold credentials. Print the Upstream instead.
	URL string
	// Name is what stands before the "=", or "". It labels the upstream's exchanges.
	Name string
	// Provider is the zero value if the flag has no name, or the name has no use.
	Provider child.Provider

	parsed *url.URL
	shown  string
}

// String returns the URL as it was given, without its secrets.
func (u Upstream) String() string { return u.shown }

var (
	namedUpstream = regexp.MustCompile(`^([\w.-]+)=(.*)$`)
	hostAndPort   = regexp.MustCompile(`^(\[[^\]]+\]|[\w.-]+):\d+(/|$)`)
)

// ParseUpstreams reads --upstream flags. Without a command to run, a name is
// only a label, so it may be anything.
func ParseUpstreams(flags []string, forCommand bool) ([]Upstream, error) {
	if len(flags) == 0 {
		return nil, errors.New("record needs a server to record; name it like --upstream http://127.0.0.1:8000, or see --interface and --intercept in tokentape record --help")
	}
	var upstreams []Upstream
	for _, flag := range flags {
		label, address := splitName(flag)
		if !forCommand {
			flag = address
		}
		upstream, err := ParseUpstream(flag)
		if err != nil {
			return nil, err
		}
		upstream.Name = label
		name := upstream.Provider.Name
		if name != "" && slices.ContainsFunc(upstreams, func(other Upstream) bool { return other.Provider.Name == name }) {
			return nil, fmt.Errorf("two upstreams are named %s, and a command can be pointed at only one; drop a name", name)
		}
		upstreams = append(upstreams, upstream)
	}
	return upstreams, nil
}

// ParseUpstream reads [NAME=]URL, where NAME must be a provider's. A bare
// host:port means http, unless the port suggests TLS.
func ParseUpstream(flag string) (Upstream, error) {
	name, address := splitName(flag)
	if hostAndPort.MatchString(address) && !strings.Contains(address, ":443") {
		address = "http://" + address
	}
	parsed, err := proxy.ParseURL(address)
	if err != nil {
		return Upstream{}, fmt.Errorf("--upstream %w", err)
	}
	upstream := Upstream{URL: address, parsed: parsed, shown: redact.URL(address)}
	if name == "" {
		return upstream, nil
	}
	upstream.Provider, err = child.FindProvider(name)
	if err != nil {
		return Upstream{}, err
	}
	// SDKs with no base path send the whole path, which for Ollama's does not begin with a version.
	if upstream.Provider.BasePath == "" && strings.Trim(parsed.Path, "/") == "v1" {
		parsed.Path = ""
		upstream.URL = parsed.String()
	}
	return upstream, nil
}

func splitName(flag string) (name, address string) {
	if match := namedUpstream.FindStringSubmatch(flag); match != nil {
		return match[1], match[2]
	}
	return "", flag
}
