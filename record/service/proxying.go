package service

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/record/child"
)

// proxying records through a reverse proxy for each upstream.
type proxying struct {
	*service
	routes []*route
	// refusedAzure logs the first refusal.
	refusedAzure sync.Once
}

// A route is one upstream and the port that leads to it.
type route struct {
	upstream Upstream
	listener net.Listener
	// origin is the proxy's URL for a client on this machine.
	origin string
	proxy  *record.Proxy
	// handler is the proxy's own, for requests that came to another route's port.
	handler http.Handler
}

func (s *proxying) open() (err error) {
	s.routes, err = s.config.openRoutes()
	return err
}

func (s *proxying) start() (err error) {
	for _, r := range s.routes {
		r.proxy, err = record.NewProxy(s.recorder, r.upstream.URL, s.proxyOptions(r))
		if err != nil {
			return err
		}
	}
	for _, r := range s.routes {
		go func() { s.fail(r.proxy.Serve(r.listener)) }()
		shown := r.upstream.String()
		s.console.tell(fmt.Sprintf("Recording %s -> %s", r.origin, shown), "recording", "listen", r.origin, "upstream", shown, "out", s.config.Out)
	}
	return nil
}

func (s *proxying) proxyOptions(r *route) record.ProxyOptions {
	options := s.config.Proxy
	options.Hooks = new(record.ProxyHooks)
	if r.upstream.Name != "" {
		options.Hooks.Labels = map[string]string{"upstream": r.upstream.Name}
	}
	if r.upstream.Provider.Name != "" {
		options.Hooks.Middleware = func(proxy http.Handler) http.Handler {
			r.handler = proxy
			return s.allowingForSDKs(r)
		}
	}
	return options
}

func (s *proxying) invitation() string { return "Point your client at the address on the left." }

func (s *proxying) aim(command []string) (aimed, environment []string) {
	var servers []child.Server
	named := false
	for _, r := range s.routes {
		server := child.Server{Origin: r.origin, Provider: r.upstream.Provider, Upstream: *r.upstream.parsed}
		servers = append(servers, server)
		if server.GuessesBasePath() {
			s.tellOfGuessedBase(r)
		}
		named = named || r.upstream.Provider.Name != ""
	}
	aimed, environment = child.Aim(command, servers)
	if !named && slices.Equal(aimed, command) {
		s.console.tell("The upstream has no name, so only TOKENTAPE_URL leads the command to the proxy. "+
			"For an SDK, write --upstream openai=URL or the like.", "unnamed upstream")
	}
	return aimed, environment
}

func (s *proxying) stop(ctx context.Context) {
	var proxies sync.WaitGroup
	for _, r := range s.routes {
		proxies.Go(func() { _ = r.proxy.Shutdown(ctx) }) // what was cut shows as interrupted
	}
	proxies.Wait()
}

func (s *proxying) whyNothing() string { return "Was the client pointed at the proxy?" }
