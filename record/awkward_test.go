//nolint:bodyclose // the linter cannot follow a response through must
package record

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

func TestClientsFollowAnUpstreamThatChangesItsProtocol(t *testing.T) {
	address := "127.0.0.1:0"
	serve := func(protocols *http.Protocols) *http.Server {
		listener := must(net.Listen("tcp", address))
		address = listener.Addr().String()
		server := &http.Server{Protocols: protocols, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.Proto) })}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		return server
	}
	first := serve(h2c())
	r := rig{proxyOptions: ProxyOptions{UpstreamIdle: -1}}.before(t, "http://"+address)
	client := http.Client{Transport: &http.Transport{Protocols: h2c()}}
	defer client.CloseIdleConnections()
	ask := func() string {
		reply := string(must(io.ReadAll(must(client.Get(r.url)).Body)))
		eventually(t, "the exchange to end", func() bool { return r.recorder.Stats().Open == 0 })
		return reply
	}
	equal(t, "at first", ask(), "HTTP/2.0")
	_ = first.Close()
	second := serve(nil)
	eventually(t, "HTTP/1.1", func() bool { return ask() == "HTTP/1.1" })
	_ = second.Close()
	serve(h2c())
	eventually(t, "HTTP/2 again", func() bool { return ask() == "HTTP/2.0" })
}

// A client that leaves at once looks like one that has only closed its sending side.
func TestReplyToAClientThatHasLeftIsNotRecordedAsDelivered(t *testing.T) {
	const slowness = 300 * time.Millisecond
	for _, reply := range []string{plainReply, streamStart, "HTTP/1.1 204 No Content\r\n\r\n"} {
		r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
			readRequest(in)
			_, _ = in.ReadByte() // the close, which this server ignores
			time.Sleep(slowness)
			io.WriteString(conn, reply)
		}))
		conn, _ := r.dial("POST / HTTP/1.1\r\nHost: proxy\r\nContent-Length: 3\r\n\r\nask")
		_ = conn.Close()
		eventually(t, "the end", func() bool { return len(r.recorder.Stats().Outcomes) > 0 })
		noticed := time.Now()
		x := r.only()
		equal(t, "recorded", fmt.Sprint(x.End.Outcome, x.Response.Status, len(x.Chunks)), fmt.Sprint(tape.ClientClosed, 0, 0))
		if late := x.End.Offset.Duration; late >= slowness && noticed.Sub(x.Start.Add(late)) < slowness {
			t.Errorf("it ends at %v, with the reply, and not when the client left", late)
		}
	}
}

func TestMiddlewareMayChangeARequestOrAnswerIt(t *testing.T) {
	middleware := func(proxy http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/own" {
				io.WriteString(w, "mine")
				return
			}
			r.RequestURI = strings.ToUpper(r.RequestURI)
			proxy.ServeHTTP(w, r)
		})
	}
	r := rig{proxyOptions: ProxyOptions{Hooks: &ProxyHooks{Middleware: middleware}}}.serving(t, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.RequestURI) })
	equal(t, "replies", r.post("/own", "")+r.post("/other", ""), "mine/OTHER")
	x := r.only()
	equal(t, "the client's path", x.Request.Target, "/other")
	equal(t, "the upstream's", path.Base(x.Request.URL), "OTHER")
}
