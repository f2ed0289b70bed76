package tap

import (
	"bytes"
	"compress/gzip"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
)

// openTap returns a tap, and a function that stops it and returns its one exchange.
func openTap(t *testing.T, config Config) (*Tap, func() *tape.Exchange) {
	t.Helper()
	dir := t.TempDir()
	config.Logger = slog.New(slog.DiscardHandler)
	config.SampleRate = 1
	config.PartSize = 1 << 30
	config.PartAge = time.Hour
	s, err := spool.Open(spool.Config{Dir: dir, MaxMemory: 1 << 24, RollSize: 1 << 30, RollAge: time.Hour, Logger: config.Logger})
	if err != nil {
		t.Fatal(err)
	}
	tap := New(s, config)
	return tap, func() (only *tape.Exchange) {
		t.Helper()
		if err := tap.Stop(t.Context()); err != nil || s.Close(t.Context()) != nil {
			t.Fatalf("cannot stop: %v", err)
		}
		for x, err := range tape.Read(dir) {
			if err != nil || only != nil {
				t.Fatalf("a second exchange, or %v", err)
			}
			only = x.Clone()
		}
		return only
	}
}

// A stuckFilter changes nothing, and does not return until it is let go.
type stuckFilter struct{ letGo chan struct{} }

func (f stuckFilter) Request(*tape.Request)                        { <-f.letGo }
func (stuckFilter) RequestChunk(c tape.Chunk) []tape.Chunk         { return []tape.Chunk{c} }
func (stuckFilter) Response(*tape.Response)                        {}
func (stuckFilter) Chunk(c tape.Chunk) []tape.Chunk                { return []tape.Chunk{c} }
func (stuckFilter) End(*tape.End) (request, response []tape.Chunk) { return nil, nil }

func TestStuckFilterDelaysNothingAndItsExcessIsALoss(t *testing.T) {
	const memory, chunks, chunkSize = 100_000, 100, 10_000
	filter := stuckFilter{make(chan struct{})}
	tap, recorded := openTap(t, Config{NewFilter: func() Filter { return filter }, FilterMemory: memory})
	x := tap.Begin(httptest.NewRequest(http.MethodPost, "/", nil), "/", "http://host/", nil)
	x.Response(&http.Response{StatusCode: http.StatusOK})
	first := x.Chunk(Response, make([]byte, chunkSize))
	for range chunks - 1 {
		x.Chunk(Response, make([]byte, chunkSize))
	}
	x.End(tape.Complete, nil, nil)
	if tap.Backlog() > memory {
		t.Errorf("%d bytes wait for the filter", tap.Backlog())
	}
	close(filter.letGo)

	got := recorded()
	if len(got.Losses) != 1 || !strings.Contains(got.Losses[0].Error, tooSlow) {
		t.Fatalf("losses: %+v", got.Losses)
	}
	if kept, lost := int64(len(got.Body())), *got.Losses[0].Bytes; kept < memory/2 || kept+lost != chunks*chunkSize {
		t.Errorf("%d bytes kept and %d lost", kept, lost)
	}
	if got.Chunks[0].Offset.Duration != first {
		t.Errorf("the first chunk came at %v, and the tape says %v", first, got.Chunks[0].Offset)
	}
}

func gzipped(text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return compressed.String()
}

func TestQuotedKeyIsMaskedHoweverItComes(t *testing.T) {
	const key, masked = "SECRETaaaaaaaaaa", "****************"
	for name, c := range map[string]struct {
		status   int
		encoding string
		chunks   []string
	}{
		"split":              {401, "", []string{"bad " + key[:5], key[5:]}},
		"compressed":         {401, "gzip", []string{gzipped("bad " + key)}},
		"under 200":          {200, "", []string{"bad " + key}},
		"under 200, as gzip": {200, "gzip", []string{gzipped("bad " + key)}},
		"under 200, split":   {200, "", []string{"bad " + key[:5], key[5:]}},
	} {
		tap, recorded := openTap(t, Config{})
		x := tap.Begin(httptest.NewRequest(http.MethodPost, "/", nil), "/", "http://host/?api_key="+key, nil)
		x.Response(&http.Response{StatusCode: c.status, Header: http.Header{
			"Content-Encoding": {c.encoding}, "Content-Type": {"application/json"}, "X-Error": {"bad " + key},
		}})
		for _, chunk := range c.chunks {
			x.Chunk(Response, []byte(chunk))
		}
		x.End(tape.Complete, nil, nil)
		got := recorded()
		headers := got.Response.Headers
		if string(got.Body()) != "bad "+masked || headers.Get("x-error") != "bad "+masked || headers.Get("content-encoding") != "" {
			t.Errorf("%s: %q, %v", name, got.Body(), headers)
		}
	}
}

func TestTheMoreParticularLabelWins(t *testing.T) {
	tap, recorded := openTap(t, Config{Labels: map[string]string{"b": "flag", "c": "flag"}, LabelHeaders: map[string]string{"c": "X-C"}})
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	request.Header.Set("X-C", "header")
	tap.Begin(request, "/", "http://host/", map[string]string{"a": "proxy", "b": "proxy"})
	if got := recorded().Request.Labels; !maps.Equal(got, map[string]string{"a": "proxy", "b": "flag", "c": "header"}) {
		t.Errorf("labels: %v", got)
	}
}
