package service

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/record/internal/proxy"
)

// onward passes traffic on unread, by the way that the command would have taken without us.
type onward struct {
	requests http.Handler
	proxyFor func(*url.URL) (*url.URL, error)
}

func newOnward() *onward {
	// curl and Python fall back on ALL_PROXY, and Go does not.
	if all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy")); all != "" && httpproxy.FromEnvironment().HTTPSProxy == "" {
		_ = os.Setenv("HTTPS_PROXY", all)
	}
	return &onward{
		proxyFor: httpproxy.FromEnvironment().ProxyFunc(),
		requests: &httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, IdleConnTimeout: time.Second},
			FlushInterval: -1,
			ErrorLog:      log.New(io.Discard, "", 0), // its lines may hold URLs, and are not about recording
			ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { refuseOnward(w, err) },
		},
	}
}

func refuseOnward(w http.ResponseWriter, err error) {
	proxy.Refuse(w, http.StatusBadGateway, redact.Text(err.Error()))
}

func (o *onward) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := o.dial(r.Context(), r.URL.Host)
	if err != nil {
		refuseOnward(w, err)
		return
	}
	defer server.Close()
	client, err := acceptTunnel(w)
	if err != nil {
		return
	}
	defer client.Close()
	var copying sync.WaitGroup
	copying.Go(func() { client.copyTo(server) })
	server.copyTo(client)
	copying.Wait()
}

func (o *onward) dial(ctx context.Context, address string) (*tunnelConn, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	via, err := o.proxyFor(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	var dialer socks.ContextDialer = new(net.Dialer)
	first := address
	switch {
	case via == nil:
	case strings.HasPrefix(via.Scheme, "socks"):
		through, err := socks.FromURL(via, socks.Direct)
		if err != nil {
			return nil, err
		}
		dialer = through.(socks.ContextDialer)
		via = nil
	case via.Scheme == "https":
		dialer = new(tls.Dialer)
		first = net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443"))
	default:
		first = net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80"))
	}
	plain, err := dialer.DialContext(ctx, "tcp", first)
	if err != nil {
		return nil, err
	}
	conn := &tunnelConn{plain, bufio.NewReader(plain)}
	if via == nil {
		return conn, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := conn.askToConnect(address, via.User); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// A tunnelConn is a connection of which some bytes may have been read ahead.
type tunnelConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c *tunnelConn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

func (c *tunnelConn) CloseWrite() error {
	if half, canHalfClose := c.Conn.(interface{ CloseWrite() error }); canHalfClose {
		return half.CloseWrite()
	}
	return c.Close()
}

// copyTo passes on a half-close as such, and a failure by closing.
func (c *tunnelConn) copyTo(other *tunnelConn) {
	if _, err := io.Copy(other, c.buffered); err != nil {
		_ = other.Close()
	} else {
		_ = other.CloseWrite()
	}
}

func (c *tunnelConn) askToConnect(address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(c); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.buffered, request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy in HTTPS_PROXY answered %s", response.Status)
	}
	return err
}

func acceptTunnel(w http.ResponseWriter) (*tunnelConn, error) {
	conn, ahead, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	return &tunnelConn{conn, ahead.Reader}, nil
}

// handedOver is a listener of connections that were accepted elsewhere.
type handedOver struct {
	address net.Addr
	conns   chan net.Conn
	closed  context.Context
	close   context.CancelFunc
}

func newHandedOver(address net.Addr) *handedOver {
	l := &handedOver{address: address, conns: make(chan net.Conn)}
	l.closed, l.close = context.WithCancel(context.Background())
	return l
}

// give reports false if the listener is closed.
func (l *handedOver) give(conn net.Conn) bool {
	select {
	case l.conns <- conn:
		return true
	case <-l.closed.Done():
		return false
	}
}

func (l *handedOver) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *handedOver) Addr() net.Addr { return l.address }

func (l *handedOver) Close() error {
	l.close()
	return nil
}
