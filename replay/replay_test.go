package replay_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/replay"
	"github.com/tokentape/tokentape/replay/play"
)

func newHandler(t testing.TB, options replay.Options, exchanges ...*tape.Exchange) *replay.Handler {
	t.Helper()
	handler, err := replay.New(func(yield func(*tape.Exchange, error) bool) {
		for _, x := range exchanges {
			if !yield(x, nil) {
				return
			}
		}
	}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handler.Close() })
	return handler
}

func serve(t testing.TB, options replay.Options, exchanges ...*tape.Exchange) string {
	t.Helper()
	server, err := play.Listen(play.FreePort, newHandler(t, options, exchanges...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server.URL
}

func exchange(id, target, body string, chunks ...string) *tape.Exchange {
	x := &tape.Exchange{
		ID:       id,
		Request:  tape.Request{Method: "POST", Target: target, Data: []byte(body)},
		Response: tape.Response{Status: 200},
		End:      tape.End{Outcome: tape.Complete},
	}
	for _, c := range chunks {
		x.Chunks = append(x.Chunks, tape.Chunk{Data: []byte(c)})
	}
	return x
}

type reply struct {
	status          int
	header, trailer http.Header
	body            string
	err             error
}

func newClient(http2 bool) *http.Client {
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	return &http.Client{Transport: transport}
}

func post(url, contentType, body string) reply {
	response, err := newClient(contentType == "application/grpc").Post(url, contentType, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, response.Trailer, string(data), err}
}

func TestEveryRealExchangeComesBackAsRecorded(t *testing.T) {
	files, _ := filepath.Glob("../testdata/servers/*-*.jsonl")
	for e, err := range input.Read(t.Context(), files, input.Options{}) {
		if err != nil {
			t.Fatal(err)
		}
		x := e.Exchange
		got := post(serve(t, replay.Options{Gap: -1}, x)+x.Target(), x.Request.Headers.Get("content-type"), string(x.RequestBody()))
		if got.status != x.Response.Status || got.body != string(x.Body()) || (got.err == nil) != (x.End.Outcome == tape.Complete) {
			t.Errorf("%s: status %d, error %v, body %.200q", e.File, got.status, got.err, got.body)
		}
		recorded := slices.DeleteFunc(slices.Clone(x.Response.Headers), func(h tape.Header) bool {
			return h.Name == "transfer-encoding" || h.Name == "keep-alive" || h.Name == "connection"
		})
		sameHeaders(t, e.File, got.header, recorded)
		sameHeaders(t, e.File, got.trailer, x.End.Trailers)
	}
}

func sameHeaders(t *testing.T, file string, got http.Header, want tape.Headers) {
	t.Helper()
	wrong := slices.ContainsFunc(want, func(h tape.Header) bool { return !slices.Contains(got.Values(h.Name), h.Value) })
	if wrong || len(got) != len(want) {
		t.Errorf("%s: got headers %v, recorded %v", file, got, want)
	}
}

func TestV1StandsForTheRecordedBasePathUnlessItWasRecordedToo(t *testing.T) {
	url := serve(t, replay.Options{},
		exchange("a", "/chat", "{}", "bare"), exchange("b", "/api/v1/messages", "{}", "prefixed"),
		exchange("c", "/completions", "{}", "native"), exchange("d", "/v1/completions", "{}", "openai"))
	for target, want := range map[string]string{"/v1/chat": "bare", "/v1/messages": "prefixed", "/completions": "native", "/v1/completions": "openai"} {
		if got := post(url+target, "application/json", "{}"); got.body != want {
			t.Errorf("%s: got %q, want %q", target, got.body, want)
		}
	}
}

func TestRecordingWithPartOfItsRequestMatchesByPath(t *testing.T) {
	unread, limited := exchange("a", "/unread", `{"n"`, "unread"), exchange("b", "/limited", `{"n"`, "limited")
	unread.Request.Recorder, unread.Request.Headers = "r", tape.Headers{{Name: "content-length", Value: "7"}}
	limited.Losses, limited.Response.Offset = []tape.Loss{{Offset: tape.At(1)}}, tape.At(2)
	url := serve(t, replay.Options{}, unread, limited)
	for _, name := range []string{"unread", "limited"} {
		if got := post(url+"/"+name, "application/json", `{"n":1}`); got.body != name {
			t.Errorf("%s: got %q", name, got.body)
		}
	}
}

func TestMatching(t *testing.T) {
	late, early := exchange("late", "/a", `{"n":1,"s":"é"}`, "late"), exchange("early", "/a", `{"n":1,"s":"é"}`, "early")
	scrubbed := exchange("scrubbed", "/s", `{"s":"xqzt"}`, "scrubbed")
	scrubbed.Request.Scrubbed = new(true)
	all := []*tape.Exchange{
		late, early, scrubbed,
		exchange("big", "/a", `{"seed":9007199254740993}`, "big"),
		exchange("query", "/q?key=[redacted]&alt=sse&b=1", `{}`, "query"),
	}
	for i, x := range all {
		x.Start = time.Unix(int64(10+i), 0)
	}
	early.Start = time.Unix(1, 0)

	type step struct{ target, body, want string }
	for match, steps := range map[replay.Match][]step{
		replay.MatchBody: {
			{"/a", ` { "s": "\u00e9", "n": 1.0 }`, "early"}, {"/a", `{"n":1,"s":"é"}`, "late"}, {"/a", `{"n":1,"s":"é"}`, "early"},
			{"/a", `{"seed":9007199254740993}`, "big"},
			{"/a", `{"seed":9007199254740992}`, "exchange big: seed is 9007199254740992, recorded 9007199254740993"},
			{"/a", `{"n":1,"s":"é","more":[1]}`, "exchange early: more is [1], recorded absent"},
			{"/q?b=1&alt=sse&key=secret", `{}`, "query"}, {"/q?b=1&alt=sse", `{}`, "query"},
			{"/q?b=2&alt=sse", `{}`, "the query is"},
			{"/v2/q?b=1&alt=sse", `{}`, "exchange query: the request is POST /v2/q, recorded POST /q"},
			{"/s", `{"s":"real"}`, "scrubbed"},
		},
		replay.MatchPath:     {{"/a?x=1", "", "early"}, {"/a", "", "late"}, {"/a", "", "big"}, {"/b", "", "match by sequence"}},
		replay.MatchSequence: {{"/x", "", "early"}, {"/y", "", "late"}, {"/z", "", "scrubbed"}},
	} {
		url := serve(t, replay.Options{Match: match}, all...)
		for _, s := range steps {
			got := post(url+s.target, "application/json", s.body)
			if miss := strings.Contains(s.want, " "); !strings.Contains(got.body, s.want) || miss != (got.status == 404) {
				t.Errorf("by %s, %s %s: got %d %s, want %s", match, s.target, s.body, got.status, got.body, s.want)
			}
		}
	}
}

func TestCutConnectionIsCutAgain(t *testing.T) {
	cut, refused := exchange("cut", "/cut", "{}", "data: {"), exchange("refused", "/refused", "{}")
	cut.End.Outcome, refused.End.Outcome, refused.Response.Status = tape.UpstreamError, tape.UpstreamError, 0
	url := serve(t, replay.Options{}, cut, refused)
	if got := post(url+"/cut", "", "{}"); got.body != "data: {" || !errors.Is(got.err, io.ErrUnexpectedEOF) {
		t.Errorf("got %+v", got)
	}
	if got := post(url+"/refused", "", "{}"); got.status != 0 || got.err == nil {
		t.Errorf("got %+v", got)
	}
}

// timedWriter notes when each chunk is flushed.
type timedWriter struct {
	*httptest.ResponseRecorder
	start time.Time
	times []time.Duration
}

func (w *timedWriter) Write(p []byte) (int, error) {
	w.times = append(w.times, time.Since(w.start)/time.Millisecond)
	return w.ResponseRecorder.Write(p)
}

func TestTimingFollowsSpeedAndBoundariesKeepAGap(t *testing.T) {
	x := exchange("e", "/", "{}", "data: 1\n\n", "data: 2\n\n", "data:", " 3\n\n")
	for i, ms := range []time.Duration{100, 300, 400, 440} {
		x.Chunks[i].Offset = tape.At(ms * time.Millisecond)
	}
	for speed, want := range map[float64][]time.Duration{1: {100, 300, 400, 440}, 4: {25, 75, 100, 120}, 0: {0, 5, 10, 30}} {
		synctest.Test(t, func(t *testing.T) {
			w := &timedWriter{ResponseRecorder: httptest.NewRecorder(), start: time.Now()}
			newHandler(t, replay.Options{Speed: speed, Gap: 5 * time.Millisecond}, x).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader("{}")))
			if !slices.Equal(w.times, want) {
				t.Errorf("at speed %v: chunks at %d ms, want %d", speed, w.times, want)
			}
		})
	}
}

func TestManyClientsGetTheirOwnResponses(t *testing.T) {
	var all []*tape.Exchange
	for i := range 100 {
		all = append(all, exchange(fmt.Sprint(i), "/", fmt.Sprint(i), "a", string(bytes.Repeat([]byte{byte(i)}, 1000)), "z"))
	}
	url := serve(t, replay.Options{}, all...)
	var clients sync.WaitGroup
	for _, x := range all {
		clients.Go(func() {
			if got := post(url, "", x.ID); got.body != string(x.Body()) {
				t.Errorf("request %s: got %+v", x.ID, got)
			}
		})
	}
	clients.Wait()
}
