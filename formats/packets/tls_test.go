package packets

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// tapped shows a client's connection on a wire.
type tapped struct {
	net.Conn
	seen *conn
}

func (t tapped) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p[:min(len(p), 700)])
	t.seen.send(Server, string(p[:n]))
	return n, err
}

func (t tapped) Write(p []byte) (int, error) {
	t.seen.send(Client, string(p))
	return t.Conn.Write(p)
}

var longAnswer = strings.Repeat("answer", 5000)

// overTLS makes two connections with crypto/tls, of which the second resumes the first.
func overTLS(t testing.TB, version, suite uint16) (w *wire, keyLog string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, longAnswer) }))
	server.TLS = &tls.Config{CipherSuites: []uint16{suite}}
	server.StartTLS()
	defer server.Close()
	var log strings.Builder
	config := server.Client().Transport.(*http.Transport).TLSClientConfig
	config.ServerName, config.MaxVersion, config.CipherSuites = "example.com", version, []uint16{suite}
	config.KeyLogWriter, config.ClientSessionCache = &log, tls.NewLRUClientSessionCache(1)
	w = newWire()
	for port := range uint16(2) {
		raw, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		client := tls.Client(tapped{raw, w.dial(4000 + port)}, config)
		io.WriteString(client, get("/"))
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if client.ConnectionState().DidResume != (port == 1) {
			t.Fatal("the second connection, and only it, should resume")
		}
		client.Close()
	}
	return w, log.String()
}

func keysOf(log string) *Keys {
	keys := new(Keys)
	keys.Add(log)
	return keys
}

func wantAnswers(t *testing.T, read *transcript) {
	t.Helper()
	if len(read.lines) != 2 || read.gaps != nil {
		t.Fatalf("%d exchanges, and gaps %v", len(read.lines), read.gaps)
	}
	for _, l := range read.lines {
		if l.end != tape.Complete || l.bodies[Server] != longAnswer {
			t.Errorf("%s with %d bytes", l.end, len(l.bodies[Server]))
		}
	}
}

func TestTLS(t *testing.T) {
	for _, c := range [][2]uint16{
		{tls.VersionTLS13, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
		{tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
		{tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384},
		{tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256},
	} {
		w, log := overTLS(t, c[0], c[1])
		wantAnswers(t, w.read(Options{Keys: keysOf(log)}))
		var wrong strings.Builder
		for line := range strings.Lines(log) {
			wrong.WriteString(line[:len(line)-9] + "00000000\n")
		}
		for _, log := range []string{"", wrong.String()} {
			read := w.read(Options{Keys: keysOf(log)})
			if len(read.lines) > 0 || !slices.Equal(read.gaps, []Gap{NoKeys, NoKeys}) {
				t.Errorf("%x with keys %q: %d exchanges, and gaps %v", c, log, len(read.lines), read.gaps)
			}
		}
	}
}

func TestUnsupportedSuiteIsCounted(t *testing.T) {
	w, log := overTLS(t, tls.VersionTLS12, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA)
	if gaps := w.read(Options{Keys: keysOf(log)}).gaps; !slices.Equal(gaps, []Gap{UnsupportedTLS, UnsupportedTLS}) {
		t.Errorf("gaps %v", gaps)
	}
}

func TestKeysMayComeAfterTheirPackets(t *testing.T) {
	w, log := overTLS(t, tls.VersionTLS13, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256)
	keys := new(Keys)
	read := new(transcript)
	a := NewAssembler(read, Options{Keys: keys, KeyPatience: 5 * time.Second})
	for _, frame := range w.frames {
		a.Add(frame)
	}
	keys.Add(log)
	a.Advance(w.now.Add(time.Second))
	wantAnswers(t, read)
	if read.lines[0].text.String() != w.read(Options{Keys: keys}).lines[0].text.String() || a.backlogSize != 0 {
		t.Error("waiting for the keys changed the times, or left a backlog")
	}
}
