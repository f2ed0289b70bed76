package record

import (
	"bufio"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tokentape/tokentape/formats/tape"
)

var scripts = flag.Int("scripts", 200, "how many exchanges TestBothEndsSeeTheSameThroughTheProxy generates")

// A view is what one end saw of an exchange.
type view struct {
	Heads         []string
	Body, Trailer string
	Cut           bool
	UploadFailed  bool
	SawClose      bool
}

// addHead leaves out what the manual says is the proxy's own.
func (v *view) addHead(start string, header http.Header) {
	header = header.Clone()
	for _, name := range []string{"Host", "Connection", "Transfer-Encoding", "Content-Length", "Trailer"} {
		header.Del(name)
	}
	v.Heads = append(v.Heads, fmt.Sprint(start, header))
}

func (v *view) setBody(body string, err error) {
	v.Body = digest(body)
	v.Cut = err != nil
}

func digest(body string) string {
	return fmt.Sprintf("%d bytes, %08x", len(body), crc32.ChecksumIEEE([]byte(body)))
}

// A performance is one run of a script.
type performance struct {
	*script
	served chan view
	// heard lets an HTTP/2 server cut a stream, which would otherwise overtake its last bytes.
	heard chan struct{}
}

// perform returns what the client and the server saw. The server learns its part through stage.
func (s *script) perform(t *testing.T, address string, stage chan<- performance) (client, server view) {
	p := performance{s, make(chan view, 1), make(chan struct{})}
	stage <- p
	if s.protocol == "HTTP/2.0" {
		client = s.askOverHTTP2(address, func() { close(p.heard) })
	} else {
		client = s.askOverHTTP1(address)
	}
	select {
	case server = <-p.served:
	case <-time.After(time.Minute):
		t.Errorf("the server never finished %v; the client saw %+v", s, client)
	}
	return client, server
}

// scriptedServers returns the URL of a server for each version of HTTP.
func scriptedServers(t *testing.T, stage <-chan performance) map[string]string {
	http1 := rawServer(t, func(conn net.Conn, in *bufio.Reader) {
		p := <-stage
		p.served <- p.answerOverHTTP1(conn, in)
	})
	http2 := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := <-stage
		p.served <- p.answerOverHTTP2(w, r)
		if p.cut {
			<-p.heard
			panic(http.ErrAbortHandler)
		}
	}))
	http2.Config.Protocols = h2c()
	http2.Start()
	t.Cleanup(http2.Close)
	return map[string]string{"HTTP/1.0": http1, "HTTP/1.1": http1, "HTTP/2.0": http2.URL}
}

func TestBothEndsSeeTheSameThroughTheProxy(t *testing.T) {
	const lanes = 8
	count := *scripts
	if testing.Short() {
		count /= 4
	}
	var running sync.WaitGroup
	for lane := range lanes {
		stage := make(chan performance, 1)
		direct := scriptedServers(t, stage)
		proxied := map[string]*rig{}
		for protocol, url := range direct {
			proxied[protocol] = rig{Options: Options{MaxBody: 100_000}}.before(t, url)
		}
		running.Go(func() {
			performed := map[string][]*script{}
			for seed := lane; seed < count && !t.Failed(); seed += lanes {
				s := newScript(rand.New(rand.NewPCG(uint64(seed), 0)))
				client, server := s.perform(t, strings.TrimPrefix(direct[s.protocol], "http://"), stage)
				clientNow, serverNow := s.perform(t, strings.TrimPrefix(proxied[s.protocol].url, "http://"), stage)
				if diff := cmp.Diff([]view{client, server}, []view{clientNow, serverNow}); diff != "" {
					t.Errorf("seed %d: %v\nthe client's and the server's views (-directly +through the proxy):\n%s", seed, s, diff)
				}
				performed[s.protocol] = append(performed[s.protocol], s)
			}
			for protocol, r := range proxied {
				checkRecorded(t, performed[protocol], r.tape())
			}
		})
	}
	running.Wait()
}

func checkRecorded(t *testing.T, performed []*script, exchanges []*tape.Exchange) {
	if len(exchanges) != len(performed) {
		t.Errorf("%d exchanges are on the tape, want %d", len(exchanges), len(performed))
		return
	}
	slices.SortFunc(exchanges, func(a, b *tape.Exchange) int { return a.Start.Compare(b.Start) })
	for i, s := range performed {
		x := exchanges[i]
		outcome := tape.Complete
		if s.cut {
			outcome = tape.UpstreamError
		}
		got := []any{x.Response.Status, digest(string(x.Body())), x.End.Outcome}
		equal(t, s.String(), fmt.Sprint(got), fmt.Sprint([]any{s.status, digest(strings.Join(s.pieces, "")), outcome}))
	}
}
