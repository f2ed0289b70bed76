package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/record"
)

const defaultListen = "127.0.0.1:8787"

// A route is one upstream and the port that leads to it.
type route struct {
	provider provider
	url      string
	// shown is the URL without its secrets, and path its path.
	shown, path string

	listener net.Listener
	// origin is the proxy's URL for a client on this machine.
	origin string
	proxy  *record.Proxy
}

var (
	namedUpstream = regexp.MustCompile(`^([\w.-]+)=(.*)$`)
	hostAndPort   = regexp.MustCompile(`^(\[[^\]]+\]|[\w.-]+):\d+(/|$)`)
)

func parseRoutes(upstreams, command []string) (routes []*route, err error) {
	if len(upstreams) == 0 {
		return nil, errors.New("record needs a server to record; name it like --upstream http://127.0.0.1:8000")
	}
	for _, upstream := range upstreams {
		r, name := &route{url: upstream}, ""
		if match := namedUpstream.FindStringSubmatch(upstream); match != nil {
			name, r.url = match[1], match[2]
		}
		if hostAndPort.MatchString(r.url) && !strings.Contains(r.url, ":443") {
			r.url = "http://" + r.url
		}
		parsed, err := url.Parse(r.url)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
			return nil, fmt.Errorf("--upstream %q is not an http or https URL; give one like http://127.0.0.1:8000",
				redact.URL(r.url[strings.LastIndexByte(r.url, '@')+1:]))
		}
		r.shown, r.path = redact.URL(r.url), parsed.Path
		// Without a command a name sets nothing, so it may be anything.
		if name != "" && len(command) > 0 {
			if r.provider, err = findProvider(name); err != nil {
				return nil, err
			}
			if slices.ContainsFunc(routes, func(other *route) bool { return other.provider.name == r.provider.name }) {
				return nil, fmt.Errorf("two upstreams are named %s, and a command can be pointed at only one; drop a name", name)
			}
			// Such SDKs send the whole path, which for Ollama's does not begin with a version.
			if r.provider.suffix == "" && strings.Trim(parsed.Path, "/") == "v1" {
				parsed.Path = ""
				r.url = parsed.String()
			}
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// openRoutes gives each route a listener: systemd's, or a new one.
func (f *recordFlags) openRoutes() ([]*route, error) {
	inherited, err := activation.Listeners()
	if err != nil || len(inherited) > 0 && (len(inherited) != len(f.routes) || slices.Contains(inherited, nil)) {
		return nil, fmt.Errorf("the service manager passed %d sockets for %d upstreams; give each upstream one stream socket", len(inherited), len(f.routes))
	}
	if len(f.listen) != 1 && len(f.listen) != len(f.routes) {
		return nil, fmt.Errorf("--listen is given %d times for %d upstreams; give it once, or once for each", len(f.listen), len(f.routes))
	}
	for i, r := range f.routes {
		switch {
		case len(inherited) > 0:
			r.listener = inherited[i]
		case len(f.listen) > 1:
			r.listener, err = f.listenOn("--listen", f.listen[i], 0)
		default:
			r.listener, err = f.listenOn("--listen", f.listen[0], i)
		}
		if err != nil {
			return nil, err
		}
		r.origin = originOf(r.listener.Addr(), f.proxy.TLS != nil)
		if parsed, _ := url.Parse(r.url); strings.HasSuffix(r.origin, "//"+strings.Replace(parsed.Host, "localhost", "127.0.0.1", 1)) {
			return nil, fmt.Errorf("the upstream %s is the proxy's own address; give --listen another port", r.shown)
		}
	}
	return f.routes, nil
}

// listenOn listens on address, or on a later port. A bare port means loopback.
func (f *recordFlags) listenOn(flag, address string, later int) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("%s needs host:port; write it like %s", flag, defaultListen)
	}
	if port != 0 {
		port += later
	}
	var config net.ListenConfig
	if f.reusePort {
		config.Control = reusePort
	}
	listener, err := config.Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

func originOf(address net.Addr, secure bool) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: tcp.Port}
	}
	if secure {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// aim points a command at the proxy. Only the named providers' variables are
// set: another provider's SDK would send its key to the wrong server.
func (r *recording) aim(command []string) (aimed, environment []string) {
	for _, argument := range command {
		aimed = append(aimed, strings.ReplaceAll(argument, "{url}", r.routes[0].origin))
	}
	for _, route := range r.routes {
		environment = append(environment, route.provider.environment(route.origin, route.path)...)
	}
	if len(environment) == 0 && slices.Equal(aimed, command) {
		r.console.tell("The upstream has no name, so only TOKENTAPE_URL leads the command to the proxy. For an SDK, write --upstream openai=URL or the like.", "unnamed upstream")
		r.console.flush()
	}
	return aimed, append(environment, "TOKENTAPE_URL="+r.routes[0].origin)
}
