package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
	"github.com/tokentape/tokentape/record/child"
	"github.com/tokentape/tokentape/record/internal/proxy"
)

var hostPattern = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseHosts reads --intercept flags. A URL or a port is taken for its host.
func ParseHosts(flags []string) (hosts []string, err error) {
	for _, flag := range flags {
		host := flag
		if net.ParseIP(flag) == nil {
			_, rest, hasScheme := strings.Cut(flag, "://")
			if !hasScheme {
				rest = flag
			}
			parsed, _ := url.Parse("//" + rest)
			host = plainHost(cmp.Or(parsed, &url.URL{}).Hostname())
		}
		if net.ParseIP(host) == nil && !hostPattern.MatchString(host) {
			return nil, errors.New("--intercept needs a host, like api.openai.com, localhost or '*.openai.azure.com'")
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func plainHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// intercepting is a forward proxy for one command. It ends the TLS of the named hosts, and
// gives each of their ports a recording proxy of its own. All else it passes on unread.
type intercepting struct {
	*service
	listener    net.Listener
	front       *record.Proxy
	leaf        tls.Certificate
	trustDir    string
	environment []string
	onward      *onward

	mutex sync.Mutex
	// targets are by the origin that they lead to.
	targets map[string]*target
	// others are the first few hosts that were passed on.
	others []string
}

// A target is the recording proxy for one origin.
type target struct {
	proxy *record.Proxy
	// handler takes plain requests, and tunnels whole connections.
	handler http.Handler
	tunnels *handedOver
}

const mostTargets = 256

func (i *intercepting) open() (err error) {
	i.listener, err = i.config.listenOn("--listen", i.config.addresses()[0], 0)
	if err != nil {
		return err
	}
	if !i.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return errors.New("--intercept would be an open proxy on that address; give --listen one like 127.0.0.1:0, or leave it out")
	}
	return nil
}

func (i *intercepting) start() error {
	authority, leaf, err := issueFor(i.config.Intercept)
	if err != nil {
		return err
	}
	i.leaf = leaf
	i.targets = map[string]*target{}
	i.onward = newOnward()
	origin := originOf(i.listener.Addr(), false)
	// The front is a proxy only to give requests the server that recording proxies expect. It never reaches its upstream.
	hooks := &record.ProxyHooks{Middleware: func(http.Handler) http.Handler { return i }}
	i.front, err = record.NewProxy(i.recorder, origin, record.ProxyOptions{Hooks: hooks})
	if err != nil {
		return err
	}
	i.trustDir, err = os.MkdirTemp("", "tokentape-trust-")
	if err != nil {
		return err
	}
	i.environment, err = child.ThroughProxy(origin, authority, i.trustDir)
	if err != nil {
		return errors.Join(err, os.RemoveAll(i.trustDir))
	}
	go func() { i.fail(i.front.Serve(i.listener)) }()
	hosts := strings.Join(i.config.Intercept, ", ")
	i.console.tell(fmt.Sprintf("Recording %s, through %s", hosts, origin), "recording", "listen", origin, "intercept", hosts, "out", i.config.Out)
	return nil
}

func (i *intercepting) invitation() string { return "" }

func (i *intercepting) aim(command []string) (aimed, environment []string) {
	return command, i.environment
}

func (i *intercepting) wants(host string) bool {
	host = plainHost(host)
	_, parent, _ := strings.Cut(host, ".")
	if slices.Contains(i.config.Intercept, host) || slices.Contains(i.config.Intercept, "*."+parent) {
		return true
	}
	const mostNamed = 5
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if len(i.others) < mostNamed && !slices.Contains(i.others, host) {
		i.others = append(i.others, host)
	}
	return false
}

func (i *intercepting) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isConnect := r.Method == http.MethodConnect
	switch {
	case r.ProtoMajor != 1 || r.URL.Host == "" || r.URL.Host == i.listener.Addr().String() || !isConnect && r.URL.Scheme != "http" && r.URL.Scheme != "https":
		proxy.Refuse(w, http.StatusMisdirectedRequest, "this is a forward proxy; use its address as HTTPS_PROXY, not as a base URL")
	case i.wants(r.URL.Hostname()) && isConnect:
		i.takeTunnel(w, r)
	case isConnect:
		i.onward.tunnel(w, r)
	case i.wants(r.URL.Hostname()):
		i.takeRequest(w, r)
	default:
		i.onward.requests.ServeHTTP(w, r)
	}
}

func (i *intercepting) takeRequest(w http.ResponseWriter, r *http.Request) {
	t, err := i.targetFor(r.URL.Scheme, r.URL)
	if err != nil {
		proxy.Refuse(w, http.StatusBadGateway, err.Error())
		return
	}
	r.RequestURI = r.URL.RequestURI()
	r.URL.Scheme = ""
	r.URL.Host = ""
	t.handler.ServeHTTP(w, r)
}

func (i *intercepting) takeTunnel(w http.ResponseWriter, r *http.Request) {
	conn, err := acceptTunnel(w)
	if err != nil {
		return
	}
	// Some clients tunnel plain HTTP too.
	const tlsHandshake = 0x16
	scheme := "http"
	if first, _ := conn.buffered.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
		scheme = "https"
	}
	t, err := i.targetFor(scheme, r.URL)
	if err != nil {
		i.console.logger.Warn("a connection was refused", "error", err)
	}
	if err != nil || !t.tunnels.give(conn) {
		_ = conn.Close()
	}
}

func (i *intercepting) targetFor(scheme string, address *url.URL) (*target, error) {
	usualPort := map[string]string{"http": ":80", "https": ":443"}[scheme]
	origin := scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if t := i.targets[origin]; t != nil {
		return t, nil
	}
	if len(i.targets) == mostTargets {
		return nil, fmt.Errorf("--intercept records up to %d hosts and ports in one run", mostTargets)
	}
	t := &target{tunnels: newHandedOver(i.listener.Addr())}
	options := i.config.Proxy
	options.Hooks = new(record.ProxyHooks)
	options.Hooks.Middleware = func(handler http.Handler) http.Handler {
		t.handler = handler
		return handler
	}
	if scheme == "https" {
		options.TLS = &tls.Config{Certificates: []tls.Certificate{i.leaf}}
	}
	var err error
	t.proxy, err = record.NewProxy(i.recorder, origin, options)
	if err != nil {
		return nil, err
	}
	go func() { _ = t.proxy.Serve(t.tunnels) }() // that listener ends only by being closed
	i.targets[origin] = t
	return t, nil
}

func (i *intercepting) stop(ctx context.Context) {
	defer os.RemoveAll(i.trustDir)
	_ = i.front.Shutdown(ctx) // what was cut shows as interrupted
	i.mutex.Lock()
	defer i.mutex.Unlock()
	var proxies sync.WaitGroup
	for _, t := range i.targets {
		proxies.Go(func() { _ = t.proxy.Shutdown(ctx) })
	}
	proxies.Wait()
}

func (i *intercepting) whyNothing() string {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	switch {
	case len(i.targets) > 0:
		return "The command connected and sent no request, so it may not trust the certificate: it pins its server's, or has a store of its own."
	case len(i.others) > 0:
		return "The command connected only to " + printable.Line(strings.Join(i.others, ", ")) + "; name the right host with --intercept."
	default:
		return "The command never used the proxy. It may ignore HTTPS_PROXY, as Node does before 22.21 and Go does for localhost; " +
			"if it takes a base URL, use --upstream."
	}
}
