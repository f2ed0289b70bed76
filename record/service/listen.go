package service

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/activation"
)

// DefaultListen is the first upstream's address when there is no command to run.
const DefaultListen = "127.0.0.1:8787"

// openRoutes gives each upstream a listener.
func (c *Config) openRoutes() ([]*route, error) {
	listeners, err := c.listeners()
	if err != nil {
		return nil, err
	}
	routes := make([]*route, len(listeners))
	for i, listener := range listeners {
		r := &route{upstream: c.Upstreams[i], listener: listener, origin: originOf(listener.Addr(), c.Proxy.TLS != nil)}
		upstreamHost := strings.Replace(r.upstream.parsed.Host, "localhost", "127.0.0.1", 1)
		if strings.HasSuffix(r.origin, "//"+upstreamHost) {
			return nil, fmt.Errorf("the upstream %s is the proxy's own address; give --listen another port", r.upstream)
		}
		routes[i] = r
	}
	return routes, nil
}

// listeners returns one listener for each upstream: systemd's, or new ones.
func (c *Config) listeners() ([]net.Listener, error) {
	count := len(c.Upstreams)
	inherited, err := activation.Listeners()
	if err != nil || len(inherited) > 0 && (len(inherited) != count || slices.Contains(inherited, nil)) {
		return nil, fmt.Errorf("the service manager passed %d sockets for %d upstreams; give each upstream one stream socket", len(inherited), count)
	}
	addresses := c.addresses()
	if len(addresses) != 1 && len(addresses) != count {
		return nil, fmt.Errorf("--listen is given %d times for %d upstreams; give it once, or once for each", len(addresses), count)
	}
	if len(inherited) > 0 {
		return inherited, nil
	}
	listeners := make([]net.Listener, count)
	for i := range listeners {
		if len(addresses) == 1 {
			listeners[i], err = c.listenOn("--listen", addresses[0], i)
		} else {
			listeners[i], err = c.listenOn("--listen", addresses[i], 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return listeners, nil
}

func (c *Config) addresses() []string {
	switch {
	case len(c.Listen) > 0:
		return c.Listen
	case len(c.Command) > 0:
		return []string{"127.0.0.1:0"}
	default:
		return []string{DefaultListen}
	}
}

// listenAdmin returns nil without --admin.
func (c *Config) listenAdmin() (net.Listener, error) {
	if c.Admin == "" {
		return nil, nil
	}
	return c.listenOn("--admin", c.Admin, 0)
}

// listenOn listens on address, with portOffset added to its port. A bare port means loopback.
func (c *Config) listenOn(flag, address string, portOffset int) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("%s needs host:port; write it like %s", flag, DefaultListen)
	}
	if port != 0 {
		port += portOffset
	}
	var config net.ListenConfig
	if c.ReusePort {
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
