//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// An interception is record --intercept around a command that only waits. The test plays the command's part.
type interception struct {
	recorder  *clitest.Server
	stdin     io.Closer
	dir       string
	trustFile string
	client    *http.Client
}

func startSecureUpstream(t *testing.T) (server *httptest.Server, caFile string) {
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "hello over "+r.Proto)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, clitest.WriteFile(t, "ca.pem", string(certificate))
}

func intercept(t *testing.T, environment []string, flags ...string) *interception {
	t.Helper()
	i := &interception{dir: t.TempDir()}
	args := append([]string{"record", "--out", i.dir}, flags...)
	cmd := clitest.Command(t, append(args, "--", "sh", "-c", `echo "via $HTTPS_PROXY trusting $SSL_CERT_FILE end"; read -r _; true`)...)
	cmd.Env = append(cmd.Env, "HTTPS_PROXY=", "https_proxy=", "HTTP_PROXY=", "http_proxy=", "NO_PROXY=", "no_proxy=", "ALL_PROXY=", "all_proxy=")
	cmd.Env = append(cmd.Env, environment...)
	var err error
	i.stdin, err = cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	i.recorder = clitest.StartCommand(t, cmd)
	told := i.recorder.Await(`via (\S+) trusting (.+) end`)
	proxy, _ := url.Parse(told[1])
	i.trustFile = told[2]
	trusted, err := os.ReadFile(i.trustFile)
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(trusted) {
		t.Fatalf("no certificates in %s: %v", i.trustFile, err)
	}
	i.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	return i
}

func (i *interception) get(url string) string {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer PLANTED")
	response, err := i.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func (i *interception) finish() clitest.Result {
	i.client.CloseIdleConnections()
	_ = i.stdin.Close()
	return i.recorder.Wait()
}

func TestInterceptRecordsAnyPortOfTheHostAndLeavesNoKeyBehind(t *testing.T) {
	secure, ca := startSecureUpstream(t)
	plain := startUpstream(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "plain") })
	i := intercept(t, nil, "--intercept", "127.0.0.1", "--ca", ca)
	clitest.Contains(t, i.get(secure.URL+"/a?b=c"), "200 OK hello over HTTP/2.0")
	clitest.Contains(t, i.get(plain+"/d"), "200 OK plain")

	files, _ := filepath.Glob(filepath.Join(filepath.Dir(i.trustFile), "*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); strings.Contains(string(content), "PRIVATE KEY") {
			t.Errorf("%s holds a key", file)
		}
	}
	got := i.finish()
	if _, err := os.Stat(filepath.Dir(i.trustFile)); err == nil || got.Status != 0 {
		t.Errorf("the certificates were left behind, or %+v", got)
	}
	x := recorded(t, i.dir)
	if len(x) != 2 || x[0].Request.URL != secure.URL+"/a?b=c" || x[1].Request.URL != plain+"/d" || string(x[1].Body()) != "plain" {
		t.Errorf("%+v", x)
	}
	if strings.Contains(onDisk(t, i.dir), "PLANTED") {
		t.Error("the credential is on the tape")
	}
}

func TestInterceptVerifiesTheUpstream(t *testing.T) {
	secure, _ := startSecureUpstream(t)
	i := intercept(t, nil, "--intercept", "127.0.0.1")
	clitest.Contains(t, i.get(secure.URL), "502 ", "certificate")
	i.finish()
}

func TestInterceptTunnelsOtherHostsUnreadAndNamesThem(t *testing.T) {
	secure, ca := startSecureUpstream(t)
	i := intercept(t, []string{"SSL_CERT_FILE=" + ca}, "--intercept", "api.invalid")
	response, err := i.client.Get(secure.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if !response.TLS.PeerCertificates[0].Equal(secure.Certificate()) {
		t.Error("the client did not see the server's own certificate")
	}
	clitest.Contains(t, i.finish().Stderr, "Nothing was recorded.", "connected only to 127.0.0.1")
}

// The hosts here exist only in the proxy, which leads every tunnel to one server. Its certificate covers *.example.com.
func TestInterceptHonoursAnExistingProxy(t *testing.T) {
	secure, ca := startSecureUpstream(t)
	asked := make(chan string, 10)
	existing := startTunneller(t, secure.Listener.Addr().String(), asked)
	i := intercept(t, []string{"HTTPS_PROXY=" + existing, "SSL_CERT_FILE=" + ca}, "--intercept", "api.example.com", "--ca", ca)
	for _, host := range []string{"api.example.com", "other.example.com"} {
		clitest.Contains(t, i.get("https://"+host+"/"), "200 OK hello")
		if got := <-asked; got != host+":443" {
			t.Errorf("the existing proxy was asked for %s", got)
		}
	}
	i.finish()
	if x := recorded(t, i.dir); len(x) != 1 || x[0].Request.URL != "https://api.example.com/" {
		t.Errorf("%+v", x)
	}
}

func TestInterceptSaysWhyNothingWasRecorded(t *testing.T) {
	clitest.Contains(t, intercept(t, nil, "--intercept", "localhost").finish().Stderr, "never used the proxy", "--upstream")

	secure, ca := startSecureUpstream(t)
	i := intercept(t, nil, "--intercept", "127.0.0.1", "--ca", ca)
	i.client.Transport.(*http.Transport).TLSClientConfig.RootCAs = x509.NewCertPool()
	clitest.Contains(t, i.get(secure.URL), "unknown authority")
	clitest.Contains(t, i.finish().Stderr, "may not trust the certificate")
}

func TestRecordRefusesWaysThatCannotWork(t *testing.T) {
	for flags, want := range map[string]string{
		"--intercept h": "needs a program to run",
		"--intercept h --listen 0.0.0.0:0 -- true":       "would be an open proxy",
		"--intercept h --upstream http://h -- true":      "choose one",
		"--intercept a,,b -- true":                       "needs a host",
		"--interface lo":                                 "go together",
		"--capture-port 80":                              "go together",
		"--interface lo --capture-port 70000":            "from 1 to 65535",
		"--upstream http://127.0.0.1:1 --keylog secrets": "--keylog is for --interface",
	} {
		got := clitest.Run(t, append([]string{"record", "--out", t.TempDir()}, strings.Fields(flags)...)...)
		if got.Status != 2 || !clitest.Says(got.Stderr, want) {
			t.Errorf("%s: %+v", flags, got)
		}
	}
}

// startTunneller runs a forward proxy that joins every CONNECT to one address, and tells what it was asked for.
func startTunneller(t *testing.T, address string, asked chan<- string) string {
	return startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	})
}
