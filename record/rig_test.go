package record

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// A rig is a recorder with a proxy in front of a test's server.
type rig struct {
	Options
	proxyOptions ProxyOptions
	// adjust reaches the settings that the API does not offer.
	adjust func(*spool.Config, *tap.Config)
	dir    string

	t        testing.TB
	recorder *Recorder
	proxy    *Proxy
	url      string
}

func (r rig) open(t testing.TB) *rig {
	t.Helper()
	r.t, r.dir = t, cmp.Or(r.dir, t.TempDir())
	r.Logger = cmp.Or(r.Logger, slog.New(slog.DiscardHandler))
	spooling, tapping := r.spoolConfig(r.dir), r.tapConfig()
	if r.adjust != nil {
		r.adjust(&spooling, &tapping)
	}
	r.recorder = must(open(spooling, tapping))
	t.Cleanup(func() { _ = r.recorder.Close(context.Background()) })
	return &r
}

func (r rig) before(t testing.TB, upstream string) *rig {
	t.Helper()
	opened := r.open(t)
	opened.proxy = must(NewProxy(opened.recorder, upstream, r.proxyOptions))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	opened.url = "http://" + listener.Addr().String()
	go func() { _ = opened.proxy.Serve(listener) }()
	t.Cleanup(func() { _ = opened.proxy.Shutdown(t.Context()) })
	return opened
}

func (r rig) serving(t testing.TB, handler http.HandlerFunc) *rig {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return r.before(t, server.URL)
}

// tape waits for the open exchanges, seals, and returns what was recorded.
func (r *rig) tape() []*tape.Exchange {
	r.t.Helper()
	eventually(r.t, "exchanges to end", func() bool { return r.recorder.Stats().Open == 0 })
	if err := r.recorder.Close(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	if left := r.files("*.journal"); len(left) > 0 {
		r.t.Errorf("not sealed: %v", left)
	}
	return read(r.t, r.dir)
}

func (r *rig) only() *tape.Exchange {
	r.t.Helper()
	exchanges := r.tape()
	if len(exchanges) != 1 {
		r.t.Fatalf("%d exchanges on the tape, want 1", len(exchanges))
	}
	return exchanges[0]
}

func (r *rig) files(pattern string) []string {
	return must(filepath.Glob(filepath.Join(r.dir, pattern)))
}

// post returns the body of the response.
func (r *rig) post(target, body string) string {
	r.t.Helper()
	response, err := http.Post(r.url+target, "text/plain", strings.NewReader(body))
	if err != nil {
		r.t.Error(err)
		return ""
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Error(err)
	}
	return string(reply)
}

// dial sends raw text to the proxy.
func (r *rig) dial(text string) (net.Conn, *bufio.Reader) {
	conn := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))
	r.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	io.WriteString(conn, text)
	return conn, bufio.NewReader(conn)
}

// rawServer handles each connection itself, and returns its URL.
func rawServer(t testing.TB, handle func(net.Conn, *bufio.Reader)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn, bufio.NewReader(conn))
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

// readRequest takes a whole request, and reports whether there was one.
func readRequest(in *bufio.Reader) bool {
	request, err := http.ReadRequest(in)
	if err == nil {
		_, err = io.Copy(io.Discard, request.Body)
	}
	return err == nil
}

// echo streams each piece of the request back as it comes.
func echo(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	buffer := make([]byte, 32<<10)
	for err := error(nil); err == nil; {
		var n int
		n, err = r.Body.Read(buffer)
		_, _ = w.Write(buffer[:n])
		_ = control.Flush()
	}
}

// A conversation is a request to [echo] that stays open.
type conversation struct {
	t       testing.TB
	out     *io.PipeWriter
	replies chan io.ReadCloser
	in      io.ReadCloser
	said    string
}

func (r *rig) converse(target string) *conversation {
	body, out := io.Pipe()
	c := &conversation{t: r.t, out: out, replies: make(chan io.ReadCloser, 1)}
	r.t.Cleanup(func() { _ = out.Close() })
	go func() { c.replies <- must(http.Post(r.url+target, "text/plain", body)).Body }() //nolint:bodyclose // end does
	c.say("hello;")
	return c
}

// say waits for the echo, so it hangs if the proxy holds anything back.
func (c *conversation) say(text string) {
	c.t.Helper()
	io.WriteString(c.out, text)
	c.said += text
	if c.in == nil {
		c.in = <-c.replies
	}
	heard := make([]byte, len(text))
	if _, err := io.ReadFull(c.in, heard); err != nil || string(heard) != text {
		c.t.Fatalf("said %q, heard %q, %v", text, heard, err)
	}
}

func (c *conversation) end() {
	_ = c.out.Close()
	_, _ = io.Copy(io.Discard, c.in)
	_ = c.in.Close()
}

func read(t testing.TB, path string) (exchanges []*tape.Exchange) {
	t.Helper()
	for x, err := range tape.Read(path) {
		if err != nil {
			t.Fatal(err)
		}
		exchanges = append(exchanges, x.Clone())
	}
	return exchanges
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
