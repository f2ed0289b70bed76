//nolint:bodyclose // the linter cannot follow a response through must
package record

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

const (
	plainReply  = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	streamStart = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"
)

func TestUpstreamThatHangsUpGives502AndIsNotAskedAgain(t *testing.T) {
	var requests atomic.Int32
	r := rig{proxyOptions: ProxyOptions{UpstreamIdle: time.Hour}}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		for readRequest(in) && requests.Add(1) == 1 {
			io.WriteString(conn, plainReply)
		}
	}))
	// http.Transport would repeat the second of these, a GET on a used connection.
	_, in := r.dial(strings.Repeat("GET / HTTP/1.1\r\nHost: proxy\r\n\r\n", 2))
	for _, want := range []int{http.StatusOK, http.StatusBadGateway} {
		response := must(http.ReadResponse(in, nil))
		_ = response.Body.Close()
		equal(t, "status", response.StatusCode, want)
	}
	equal(t, "requests upstream", requests.Load(), 2)
	x := r.tape()[1]
	equal(t, "recorded", fmt.Sprint(x.End.Outcome, " ", x.Response.Status, " ", x.End.Error != ""), "upstream_error 0 true")
}

func TestCutStreamIsCutForTheClientToo(t *testing.T) {
	r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		readRequest(in)
		io.WriteString(conn, streamStart)
	}))
	response := must(http.Get(r.url))
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); string(body) != "ok" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("client got %q, %v", body, err)
	}
	x := r.only()
	equal(t, "recorded", fmt.Sprintf("%s %s", x.Body(), x.End.Outcome), "ok upstream_error")
}

func TestClientThatLeavesCancelsTheUpstream(t *testing.T) {
	for _, reply := range []string{"", streamStart} {
		asked, cancelled := make(chan struct{}), make(chan struct{})
		r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
			readRequest(in)
			io.WriteString(conn, reply)
			close(asked)
			_, _ = in.ReadByte()
			close(cancelled)
		}))
		conn, in := r.dial("POST / HTTP/1.1\r\nHost: proxy\r\nContent-Length: 3\r\n\r\nask")
		<-asked
		if reply != "" {
			must(in.ReadString('\n'))
		}
		_ = conn.Close()
		<-cancelled
		equal(t, "outcome", r.only().End.Outcome, tape.ClientClosed)
	}
}

func TestTimeSpentOnASlowClientIsRecorded(t *testing.T) {
	const pause = 200 * time.Millisecond
	r := rig{Options: Options{MaxBody: 1}}.serving(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 64<<20)) })
	response := must(http.Get(r.url))
	defer response.Body.Close()
	last := int64(-1)
	eventually(t, "the sockets to fill", func() bool {
		time.Sleep(pause)
		previous := last
		last = r.recorder.Stats().LostBytes
		return last == previous && last > 0
	})
	equal(t, "bytes", must(io.Copy(io.Discard, response.Body)), 64<<20)
	if blocked := *r.only().End.Blocked; blocked < pause/2 {
		t.Errorf("blocked for %v", blocked)
	}
}

func TestConnectionIsReusedAfterAPlainReplyButNotAfterAStream(t *testing.T) {
	for reply, want := range map[string]int32{plainReply: 1, streamStart + "0\r\n\r\n": 5} {
		var connections atomic.Int32
		r := rig{proxyOptions: ProxyOptions{UpstreamIdle: time.Hour}}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
			for connections.Add(1); readRequest(in); {
				io.WriteString(conn, reply)
			}
		}))
		_, in := r.dial(strings.Repeat("GET / HTTP/1.1\r\nHost: proxy\r\n\r\n", 5))
		for range 5 {
			_ = must(http.ReadResponse(in, nil)).Body.Close()
		}
		equal(t, "connections", connections.Load(), want)
	}
}

// The server hangs up on a request that comes once it has lost patience: the
// race with its idle time-out, lost every time.
func TestRequestsAimedAtTheServersIdleTimeOutDoNotFail(t *testing.T) {
	const patience = time.Second
	r := rig{}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		for since := (time.Time{}); readRequest(in) && (since.IsZero() || time.Since(since) < patience); since = time.Now() {
			io.WriteString(conn, "HTTP/1.1 200 OK\r\nKeep-Alive: timeout=1\r\nContent-Length: 2\r\n\r\nok")
		}
	}))
	for _, wait := range []time.Duration{0, patience} {
		time.Sleep(wait)
		var clients sync.WaitGroup
		for range 20 {
			clients.Go(func() {
				time.Sleep(rand.N(time.Millisecond))
				equal(t, "reply", r.post("/", "ask"), "ok")
			})
		}
		clients.Wait()
	}
}

func TestUnannouncedIdleTimeOutIsLearned(t *testing.T) {
	var dropped atomic.Int32 // by the proxy
	r := rig{proxyOptions: ProxyOptions{UpstreamIdle: time.Hour}}.before(t, rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		readRequest(in)
		io.WriteString(conn, plainReply)
		_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		if _, err := in.ReadByte(); errors.Is(err, io.EOF) {
			dropped.Add(1)
		}
	}))
	eventually(t, "the proxy to hang up first", func() bool {
		r.post("/", "ask")
		time.Sleep(150 * time.Millisecond)
		return dropped.Load() > 0
	})
}

func TestShutdownDrainsUntilItsDeadline(t *testing.T) {
	r := rig{}.serving(t, echo)
	finishing, lingering := r.converse("/finishing"), r.converse("/lingering")
	ctx, deadline := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- r.proxy.Shutdown(ctx) }()
	finishing.say("goodbye")
	finishing.end()
	lingering.say("still here")
	deadline()
	equal(t, "Shutdown", <-stopped, context.Canceled)
	if _, err := io.ReadAll(lingering.in); err == nil {
		t.Error("the cut looked like a clean end")
	}
	exchanges := r.tape()
	equal(t, "first", fmt.Sprintf("%s %s", exchanges[0].Body(), exchanges[0].End.Outcome), "hello;goodbye complete")
	equal(t, "second", fmt.Sprintf("%s %s", exchanges[1].Body(), exchanges[1].End.Outcome), "hello;still here interrupted")
}

func TestKeyQuotedInARefusalIsMaskedOnTheTapeAlone(t *testing.T) {
	r := rig{}.serving(t, func(w http.ResponseWriter, request *http.Request) {
		http.Error(w, "bad key "+request.URL.Query().Get("key"), http.StatusUnauthorized)
	})
	equal(t, "the client's", r.post("/?key=sk-0123456789", ""), "bad key sk-0123456789\n")
	equal(t, "the tape's", string(r.only().Body()), "bad key *************\n")
}
