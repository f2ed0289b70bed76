//nolint:bodyclose // the linter cannot follow a response through must
package record

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/tap"
)

func TestNothingIsAddedDroppedOrDecoded(t *testing.T) {
	const target = "/a//b/../%2f{c}?x=1;y=%zz&"
	received := make(chan *http.Request, 1)
	r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		request := must(http.ReadRequest(in))
		equal(t, "request body", string(must(io.ReadAll(request.Body))), "ask")
		received <- request
		io.WriteString(conn, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"+
			"HTTP/1.1 418 Teapot\r\nContent-Encoding: gzip\r\nX-Twice: 1\r\nX-Twice: 2\r\nTransfer-Encoding: chunked\r\nTrailer: X-Told\r\n\r\n"+
			"6\r\n<html>\r\n0\r\nX-Told: a\r\nX-Untold: b\r\n\r\n")
	}))
	_, in := r.dial("PUT " + target + " HTTP/1.1\r\nHost: proxy\r\nX-Forwarded-For: client\r\nConnection: x-hop\r\nX-Hop: 1\r\n" +
		"Transfer-Encoding: chunked\r\nTrailer: X-Sum\r\n\r\n3\r\nask\r\n0\r\nX-Sum: 7\r\n\r\n")
	hints := must(http.ReadResponse(in, nil))
	defer hints.Body.Close()
	response := must(http.ReadResponse(in, nil))
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	request := <-received

	if diff := cmp.Diff(
		[]any{target, http.Header{"X-Forwarded-For": {"client"}}, http.Header{"X-Sum": {"7"}}, http.Header{"Link": {"</a>"}},
			418, http.Header{"Content-Encoding": {"gzip"}, "X-Twice": {"1", "2"}}, "<html>", http.Header{"X-Told": {"a"}, "X-Untold": {"b"}}},
		[]any{request.RequestURI, request.Header, request.Trailer, hints.Header, response.StatusCode, response.Header, body, response.Trailer},
	); diff != "" {
		t.Error(diff)
	}
	x := r.only()
	if diff := cmp.Diff(
		[]any{"PUT", target, "ask", 418, "<html>", "b", tape.Complete, true},
		[]any{x.Request.Method, x.Request.Target, string(x.RequestBody()), x.Response.Status, string(x.Body()), x.End.Trailers.Get("x-untold"), x.End.Outcome, x.End.Sent.Known},
	); diff != "" {
		t.Error(diff)
	}
}

func TestEachChunkPassesAtOnceInBothDirections(t *testing.T) {
	r := rig{}.serving(t, echo)
	c := r.converse("/")
	c.say("one")
	c.say("two")
	c.end()
	x := r.only()
	equal(t, "chunks", len(x.Chunks), 3)
	for i, chunk := range x.Chunks {
		if asked := x.RequestChunks[i]; string(asked.Data) != string(chunk.Data) || asked.Offset.Duration >= chunk.Offset.Duration {
			t.Errorf("%+v is not the echo of %+v", chunk, asked)
		}
	}
}

func TestChunksOfAnySizeAreFramedForTheClientsVersion(t *testing.T) {
	sizes := []int{1, 15, 16, 255, 256, 4095, 4096, 16383, 16384, 16385, 100_000}
	for _, version := range []string{"HTTP/1.1", "HTTP/1.0"} {
		received := make(chan bool, len(sizes))
		r := rig{}.serving(t, func(w http.ResponseWriter, r *http.Request) {
			for i, size := range sizes {
				io.WriteString(w, strings.Repeat(string(rune('a'+i)), size))
				_ = http.NewResponseController(w).Flush()
				select {
				case <-received:
				case <-r.Context().Done():
				}
			}
			w.Header().Set(http.TrailerPrefix+"X-End", "yes")
		})
		_, in := r.dial("GET / " + version + "\r\nHost: proxy\r\n\r\n")
		response := must(http.ReadResponse(in, nil))
		for i, size := range sizes {
			got := make([]byte, size)
			must(io.ReadFull(response.Body, got))
			equal(t, fmt.Sprint(version, ", right bytes"), strings.Count(string(got), string(rune('a'+i))), size)
			received <- true
		}
		equal(t, version+", the rest", string(must(io.ReadAll(response.Body))), "")
		equal(t, version+", trailer", response.Trailer.Get("X-End") == "yes", version == "HTTP/1.1")
	}
}

func TestUpstreamPathIsJoinedWithOrWithoutV1(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.RequestURI) }))
	defer server.Close()
	for _, c := range [][3]string{
		{"", "/v1/chat", "/v1/chat"},
		{"/v1", "/v1/chat", "/v1/chat"},
		{"/v1/", "/chat", "/v1/chat"},
		{"/api/v1", "/v1/chat?a=1", "/api/v1/chat?a=1"},
		{"/openai?api-version=2", "/v1/chat?a=1", "/openai/v1/chat?api-version=2&a=1"},
		{"/openai/v1", "/openai/v1/chat", "/openai/v1/chat"},
		{"/gateway/v1beta", "/v1beta/models", "/gateway/v1beta/models"},
		{"/v1/chat", "/v1/chat", "/v1/chat"},
		{"/v1", "/v2/chat", "/v2/chat"},
		{"/v1", "/videos/v2", "/v1/videos/v2"},
		{"/api", "/api/chat", "/api/api/chat"},
		{"/v1/account/gateway", "/v1/messages", "/v1/account/gateway/v1/messages"},
		{"", "//other/chat?", "//other/chat?"},
	} {
		equal(t, c[0]+" and "+c[1], rig{}.before(t, server.URL+c[0]).post(c[1], ""), c[2])
	}
}

func TestRequestIsRecordedThoughTheUpstreamIsDown(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	down.Close()
	for _, c := range []struct{ sent, recorded string }{
		{"Content-Length: 5\r\n\r\nhello", "hello"},
		{"Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n", "hello"},
		{"Content-Length: 9\r\n\r\nhello", "hello"},
		{"Content-Length: 5\r\nExpect: 100-continue\r\n\r\n", ""},
	} {
		r := rig{}.before(t, down.URL)
		_, in := r.dial("POST / HTTP/1.1\r\nHost: proxy\r\n" + c.sent)
		equal(t, c.sent, must(in.ReadString('\n')), "HTTP/1.1 502 Bad Gateway\r\n")
		x := r.only()
		equal(t, "body", string(x.RequestBody()), c.recorded)
		equal(t, "outcome", x.End.Outcome, tape.UpstreamError)
		equal(t, "sent", x.End.Sent.Known, false)
	}
}

func TestRequestsForOtherHostsAreRefused(t *testing.T) {
	var reached atomic.Int32
	count := func(http.ResponseWriter, *http.Request) { reached.Add(1) }
	other := httptest.NewServer(http.HandlerFunc(count))
	defer other.Close()
	r := rig{}.serving(t, count)
	for _, line := range []string{"GET " + other.URL + "/", "CONNECT " + other.Listener.Addr().String()} {
		_, in := r.dial(line + " HTTP/1.1\r\nHost: " + other.Listener.Addr().String() + "\r\n\r\n")
		equal(t, line, must(in.ReadString('\n')), "HTTP/1.1 421 Misdirected Request\r\n")
	}
	equal(t, "requests passed on", reached.Load(), 0)
}

func TestUpstreamIsSpokenToInTheClientsProtocolIfItCan(t *testing.T) {
	for _, c := range []struct {
		secure, clientH2, serverH2 bool
		want                       string
	}{
		{false, true, true, "HTTP/2.0"}, {false, true, false, "HTTP/1.1"}, {false, false, true, "HTTP/1.1"},
		{true, true, true, "HTTP/2.0"}, {true, true, false, "HTTP/1.1"}, {true, false, true, "HTTP/1.1"},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.Proto) }))
			defer server.Close()
			var options ProxyOptions
			client := &http.Transport{Protocols: new(http.Protocols)}
			defer client.CloseIdleConnections()
			client.Protocols.SetHTTP1(!c.clientH2)
			if c.secure {
				server.TLS = &tls.Config{NextProtos: map[bool][]string{true: {"h2", "http/1.1"}}[c.serverH2]}
				server.StartTLS()
				client.TLSClientConfig = &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
				client.Protocols.SetHTTP2(c.clientH2)
				options = ProxyOptions{TLS: &tls.Config{Certificates: server.TLS.Certificates}, UpstreamTLS: client.TLSClientConfig.Clone()}
			} else {
				server.Config.Protocols = new(http.Protocols)
				server.Config.Protocols.SetHTTP1(true)
				server.Config.Protocols.SetUnencryptedHTTP2(c.serverH2)
				server.Start()
				client.Protocols.SetUnencryptedHTTP2(c.clientH2)
			}
			r := rig{proxyOptions: options}.before(t, server.URL)
			scheme, _, _ := strings.Cut(server.URL, ":")
			response := must((&http.Client{Transport: client}).Post(strings.Replace(r.url, "http", scheme, 1), "", strings.NewReader("ask")))
			defer response.Body.Close()
			equal(t, "upstream protocol", string(must(io.ReadAll(response.Body))), c.want)
			equal(t, "client is on HTTP/2", response.ProtoMajor == 2, c.clientH2)
			equal(t, "recorded protocol", r.only().Request.Protocol, response.Proto)
		})
	}
}

func TestUpgradedConnectionPassesAndIsRecorded(t *testing.T) {
	const head = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: key.SECRET\r\n\r\n"
	r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		readRequest(in)
		io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n"+head+"first;")
		_, _ = io.Copy(conn, in)
		io.WriteString(conn, ";last")
	}))
	conn, in := r.dial("GET /realtime HTTP/1.1\r\nHost: proxy\r\n" + head)
	response := must(http.ReadResponse(in, nil))
	defer response.Body.Close()
	equal(t, "subprotocol", response.Header.Get("Sec-WebSocket-Protocol"), "key.SECRET")
	io.WriteString(conn, "ping")
	_ = conn.(*net.TCPConn).CloseWrite()
	equal(t, "received", string(must(io.ReadAll(in))), "first;ping;last")

	x := r.only()
	equal(t, "recorded", fmt.Sprintf("%d %s %s %s", x.Response.Status, x.RequestBody(), x.Body(), x.End.Outcome), "101 ping first;ping;last complete")
	equal(t, "recorded subprotocol", x.Request.Headers.Get("sec-websocket-protocol")+x.Response.Headers.Get("sec-websocket-protocol"), tape.Redacted+tape.Redacted)
}

func TestRefusalOfAnUploadReachesTheClientBeforeItIsSent(t *testing.T) {
	r := rig{}.serving(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	_, in := r.dial("POST / HTTP/1.1\r\nHost: proxy\r\nContent-Length: 9000000\r\nExpect: 100-continue\r\n\r\n")
	equal(t, "status line", must(in.ReadString('\n')), "HTTP/1.1 413 Request Entity Too Large\r\n")
	equal(t, "sent in full", r.only().End.Sent.Known, false)
}

// BenchmarkChunk shows what recording adds to each chunk, journal and sealing included.
func BenchmarkChunk(b *testing.B) {
	r := rig{}.open(b)
	chunk := []byte(strings.Repeat("x", 243))
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	b.ReportAllocs()
	for range b.N/250 + 1 {
		recordStream(r.recorder, request, chunk, 250)
	}
	if err := r.recorder.Close(b.Context()); err != nil {
		b.Fatal(err)
	}
}

func recordStream(recorder *Recorder, request *http.Request, chunk []byte, chunks int) {
	x := recorder.tap.Begin(request, "/", "/", nil)
	for range chunks {
		x.Waited(x.Chunk(tap.Response, chunk))
	}
	x.End(tape.Complete, nil, nil)
}

func TestRecordingAChunkAllocatesNothing(t *testing.T) {
	x := rig{}.open(t).recorder.tap.Begin(httptest.NewRequest(http.MethodPost, "/", nil), "/", "/", nil)
	chunk := make([]byte, 243)
	equal(t, "allocations", testing.AllocsPerRun(5000, func() { x.Waited(x.Chunk(tap.Response, chunk)) }), 0)
}
