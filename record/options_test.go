//nolint:bodyclose // the linter cannot follow a response through must
package record

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tokentape/tokentape/formats/tape"
)

func newRequest(target string) *http.Request {
	return httptest.NewRequest(http.MethodPost, target, nil)
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func TestPathFiltersChooseWhatIsRecordedAndAllPasses(t *testing.T) {
	r := rig{Options: Options{Include: []string{"/v1", "*:stream*"}, Exclude: []string{"/v1/models/"}}}.serving(t, echo)
	for _, target := range []string{"/v1/chat", "/v1beta/m:streamGenerate?alt=sse", "/v1/models", "/v1/models/m", "/v10", "/health"} {
		equal(t, target, r.post(target, "ask"), "ask")
	}
	r.tape()
	equal(t, "recorded", fmt.Sprint(targets(t, r.dir, false)), "[/v1/chat /v1beta/m:streamGenerate?alt=sse]")
}

func TestSampleIsMarkedWithItsRate(t *testing.T) {
	r := rig{Options: Options{SampleRate: 0.25}}.open(t)
	for range 2000 {
		recordStream(r.recorder, newRequest("/"), nil, 0)
	}
	exchanges := r.tape()
	if n := len(exchanges); n < 350 || n > 650 { // over seven standard deviations
		t.Errorf("%d of 2,000 were recorded", n)
	}
	equal(t, "rate", *exchanges[0].Request.SampleRate, 0.25)
}

func TestBodyOverTheLimitPassesAndIsMarked(t *testing.T) {
	r := rig{Options: Options{MaxBody: 8}}.serving(t, echo)
	c := r.converse("/")
	c.say("and more")
	c.say("!")
	c.end()
	x := r.only()
	equal(t, "kept", fmt.Sprintf("%s %s %s", x.RequestBody(), x.Body(), x.End.Outcome), "hello;an hello;an complete")
	equal(t, "lost", fmt.Sprint(len(x.Losses), *x.Losses[0].Bytes, *x.Losses[1].Bytes), "2 7 7")
	head := x.Response.Offset.Duration
	equal(t, "only the request's loss lies before the head", x.Losses[0].Offset.Duration < head && x.Losses[1].Offset.Duration >= head, true)
}

// shouter holds each body back until a ";", and panics at a chosen call.
type shouter struct {
	held      [2][]tape.Chunk
	panicsAt  int
	callsMade int
}

func (s *shouter) count() {
	s.callsMade++
	if s.callsMade == s.panicsAt {
		panic("hello")
	}
}

func (s *shouter) hold(side int, chunk tape.Chunk) (released []tape.Chunk) {
	s.count()
	copy(chunk.Data, bytes.ToUpper(chunk.Data))
	s.held[side] = append(s.held[side], tape.Chunk{Offset: chunk.Offset, Data: bytes.Clone(chunk.Data)})
	if bytes.HasSuffix(chunk.Data, []byte(";")) {
		released, s.held[side] = s.held[side], nil
	}
	return released
}

func (s *shouter) Request(head *tape.Request) {
	s.count()
	head.Target, head.URL = strings.ToUpper(head.Target), ""
}

func (s *shouter) RequestChunk(chunk tape.Chunk) []tape.Chunk { return s.hold(0, chunk) }
func (s *shouter) Response(*tape.Response)                    { s.count() }
func (s *shouter) Chunk(chunk tape.Chunk) []tape.Chunk        { return s.hold(1, chunk) }

func (s *shouter) End(*tape.End) (request, response []tape.Chunk) {
	s.count()
	return s.held[0], s.held[1]
}

func TestFilterRewritesTheTapeAndNotTheTrafficEvenIfItPanics(t *testing.T) {
	for panicsAt := range 10 {
		var log lockedBuffer
		r := rig{Options: Options{Logger: log.logger(), Scrub: func() Filter { return &shouter{panicsAt: panicsAt} }}}.serving(t, echo)
		c := r.converse("/?hello")
		c.say("hello")
		c.say(" again")
		c.end()
		x := r.only()
		var text bytes.Buffer
		writer := tape.NewTextWriter(&text)
		if err := writer.Write(x); err != nil || writer.Close() != nil || strings.Contains(text.String()+log.String(), "hello") {
			t.Errorf("with a panic at call %d, a word got through:\n%s%s", panicsAt, &text, &log)
		}
		_, size, _, lost := account([]*tape.Exchange{x})
		equal(t, "bytes recorded or lost", size+lost, int64(2*len(c.said)))
		equal(t, "a loss is noted", lost > 0, panicsAt > 0)
		if panicsAt == 0 {
			equal(t, "recorded", fmt.Sprintf("%s %s %t", x.Request.Target, x.Body(), *x.Request.Scrubbed), "/?HELLO HELLO;HELLO AGAIN true")
			equal(t, "a held chunk keeps its time", x.Chunks[1].Offset.Duration < x.RequestChunks[2].Offset.Duration, true)
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTransportRecordsABodyOnceThoughItIsSentTwice(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(echo))
	defer server.Close()
	r := rig{}.open(t)
	retrying := roundTripper(func(request *http.Request) (*http.Response, error) {
		must(request.Body.Read(make([]byte, 4)))
		request.Body = must(request.GetBody())
		return http.DefaultTransport.RoundTrip(request)
	})
	client := http.Client{Transport: &Transport{Recorder: r.recorder, Base: retrying}}
	response := must(client.Post(server.URL+"/ask?key=SECRET", "", strings.NewReader("a question")))
	defer response.Body.Close()
	equal(t, "reply", string(must(io.ReadAll(response.Body))), "a question")
	x := r.only()
	equal(t, "recorded", fmt.Sprintf("%s %s/%s %s", x.Request.Target, x.RequestBody(), x.Body(), x.End.Outcome), "/ask?key=[redacted] a question/a question complete")
}

func TestTransportTellsHowAnExchangeEnded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "ok")
		if r.URL.Path != "/complete" {
			w.(http.Flusher).Flush()
		}
		if r.URL.Path == "/upstream_error" {
			panic(http.ErrAbortHandler)
		} else if r.URL.Path != "/complete" {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	r := rig{}.open(t)
	client := http.Client{Transport: &Transport{Recorder: r.recorder}}
	for _, outcome := range []tape.Outcome{tape.Complete, tape.UpstreamError, tape.ClientClosed, tape.Interrupted} {
		response := must(client.Get(server.URL + "/" + string(outcome)))
		must(io.ReadFull(response.Body, make([]byte, 2)))
		switch outcome {
		case tape.UpstreamError:
			_, _ = io.ReadAll(response.Body)
		case tape.Interrupted:
			_ = r.recorder.Close(t.Context())
		}
		_ = response.Body.Close()
	}
	exchanges := r.tape()
	equal(t, "exchanges", len(exchanges), 4)
	for _, x := range exchanges {
		equal(t, "recorded", fmt.Sprintf("/%s %s", x.End.Outcome, x.Body()), x.Request.Target+" ok")
	}
}
