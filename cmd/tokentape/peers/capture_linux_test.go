//go:build peers

package peers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func portOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Port()
}

// startCapture records a port on loopback. It prints no address but that of --admin, which comes once the ring is open.
func startCapture(t *testing.T, port string, flags ...string) (recorder *clitest.Server, dir string) {
	dir = t.TempDir()
	args := []string{"record", "--interface", "lo", "--capture-port", port, "--out", dir, "--admin", "127.0.0.1:0"}
	return clitest.Start(t, append(args, flags...)...), dir
}

func TestPeerTcpdumpAndLiveCaptureAgreeWithTheProxyOnLlamaServer(t *testing.T) {
	llama := startLlama(t)
	port := portOf(t, llama)
	dump := exec.CommandContext(t.Context(), "sh", "-c", `echo "$0/"; exec tcpdump -i lo -U --immediate-mode -B 65536 -w - tcp port $1 >"$2"`,
		llama, port, filepath.Join(t.TempDir(), "llama.pcap"))
	tcpdump := clitest.StartCommand(t, dump)
	tcpdump.Await("listening on lo")
	live, liveDir := startCapture(t, port, "--label", "way=live")
	proxyDir := t.TempDir()
	proxy := clitest.Start(t, "record", "--upstream", llama, "--listen", "127.0.0.1:0", "--out", proxyDir)

	const requests = 5
	client := openai.NewClient(option.WithBaseURL(proxy.URL+"/v1"), option.WithAPIKey("PLANTED"), option.WithMaxRetries(0))
	for seed := range int64(requests) {
		chatByOpenAIGo(t, client, seed+1)
	}
	proxy.Stop(os.Interrupt)
	clitest.Contains(t, live.Stop(os.Interrupt).Stderr, "Recorded 5 exchanges")
	tcpdump.Stop(os.Interrupt)

	withoutTimes := func(path string) []llamaReply {
		rows := llamaRows(t, path)
		for i := range rows {
			rows[i].TTFT = 0
		}
		return rows
	}
	want := withoutTimes(proxyDir)
	for _, path := range []string{dump.Args[len(dump.Args)-1], liveDir} {
		if got := withoutTimes(path); len(want) != requests || !slices.Equal(got, want) {
			t.Errorf("%s has %+v\nand the proxy %+v", path, got, want)
		}
		if strings.Contains(clitest.OK(t, "convert", path, "--to", "jsonl"), "PLANTED") {
			t.Errorf("the key was read from %s", path)
		}
	}
	clitest.Contains(t, clitest.OK(t, "requests", liveDir, "--format", "jsonl"), `"way":"live"`)
}

const secretReply = `data: {"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":"Private words"},"finish_reason":"stop"}]}` +
	"\n\ndata: [DONE]\n\n"

func serveSecretReply(w http.ResponseWriter, r *http.Request) {
	// An HTTP/2 server that answers before it has the whole request resets the stream, which fails curl.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	io.WriteString(w, secretReply)
}

func TestPeerLiveCaptureDecryptsCurlAndScrubsAndFilters(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveSecretReply))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	ca := clitest.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	keys := filepath.Join(t.TempDir(), "keys")
	live, dir := startCapture(t, portOf(t, server.URL), "--keylog", keys, "--scrub", "--exclude", "/health")

	curl := exec.CommandContext(t.Context(), "curl", "-sS", "--noproxy", "*", "--cacert", ca, "-d", "{}", server.URL+"/health", server.URL+"/v1/chat/completions")
	curl.Env = append(os.Environ(), "SSLKEYLOGFILE="+keys)
	if got := clitest.Finish(t, curl); got.Status != 0 {
		t.Fatalf("%+v", got)
	}
	clitest.Contains(t, live.Stop(os.Interrupt).Stderr, "Recorded 1 exchange")
	rows := llamaRows(t, dir)
	if len(rows) != 1 || rows[0].Result != "ok" || len(rows[0].Text) != len("Private words") || strings.Contains(rows[0].Text, "Private") {
		t.Errorf("%+v", rows)
	}
}

func TestPeerLiveCaptureSaysHowToGetItsCapability(t *testing.T) {
	cmd := clitest.Command(t, "record", "--interface", "lo", "--capture-port", "1", "--out", t.TempDir())
	// In a namespace of its own, even root has no rights over this host's network.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	got := clitest.Finish(t, cmd)
	if got.Status != 2 || !clitest.Says(got.Stderr, "setcap cap_net_raw") {
		t.Errorf("%+v", got)
	}
}

func TestPeerCurlPythonAndNodeAreIntercepted(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(serveSecretReply))
	ca := certifyLocalhost(t, server)
	server.StartTLS()
	defer server.Close()
	address := fmt.Sprintf("https://localhost:%s/v1/chat/completions", portOf(t, server.URL))

	for name, command := range map[string][]string{
		"curl":   {"curl", "-sS", "-d", "{}", address},
		"python": {peer(t, "tools", "python"), "-c", "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], b'{}').read().decode())", address},
		"node":   {peer(t, "node", "node"), "-e", "fetch(process.argv[1], {method: 'POST', body: '{}'}).then(r => r.text()).then(console.log)", address},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			got := clitest.Run(t, append([]string{"record", "--intercept", "localhost", "--ca", ca, "--out", dir, "--"}, command...)...)
			if got.Status != 0 || !strings.Contains(got.Stdout, "Private words") {
				t.Fatalf("%+v", got)
			}
			if rows := llamaRows(t, dir); len(rows) != 1 || rows[0].Result != "ok" || rows[0].Text != "Private words" {
				t.Errorf("%+v", rows)
			}
		})
	}
}

// certifyLocalhost gives a server a certificate for that name, which httptest's own lacks, and returns its file.
func certifyLocalhost(t *testing.T, server *httptest.Server) string {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	return clitest.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
}
