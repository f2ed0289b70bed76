package record_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record"
)

func ExampleTransport() {
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	dir, err := os.MkdirTemp("", "tapes")
	check(err)
	defer os.RemoveAll(dir)

	recorder, err := record.Open(dir, record.Options{Labels: map[string]string{"app": "example"}})
	check(err)
	// Most SDKs take an *http.Client.
	client := &http.Client{Transport: &record.Transport{Recorder: recorder}}
	ask(client, server.URL)
	check(recorder.Close(context.Background()))

	for x, err := range tape.Read(dir) {
		check(err)
		fmt.Printf("%s %s %s %q\n", x.Request.Labels["app"], x.Request.Target, x.End.Outcome, x.Body())
	}
	// Output: example /v1/completions complete "data: [DONE]\n\n"
}

func ExampleProxy() {
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	dir, err := os.MkdirTemp("", "tapes")
	check(err)
	defer os.RemoveAll(dir)

	recorder, err := record.Open(dir, record.Options{})
	check(err)
	proxy, err := record.NewProxy(recorder, server.URL, record.ProxyOptions{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { check(proxy.Serve(listener)) }()

	ask(http.DefaultClient, "http://"+listener.Addr().String())

	check(proxy.Shutdown(context.Background()))
	check(recorder.Close(context.Background()))
	fmt.Println(recorder.Stats().Exchanges, "recorded")
	// Output: 1 recorded
}

// blanker is a filter that keeps every chunk's time and size, and none of its words.
type blanker struct{}

func (blanker) Request(*tape.Request)                          {}
func (blanker) Response(*tape.Response)                        {}
func (blanker) End(*tape.End) (request, response []tape.Chunk) { return nil, nil }

func (f blanker) RequestChunk(chunk tape.Chunk) []tape.Chunk { return f.Chunk(chunk) }

func (blanker) Chunk(chunk tape.Chunk) []tape.Chunk {
	chunk.Data = bytes.Repeat([]byte("x"), len(chunk.Data))
	return []tape.Chunk{chunk}
}

func ExampleFilter() {
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	dir, err := os.MkdirTemp("", "tapes")
	check(err)
	defer os.RemoveAll(dir)

	recorder, err := record.Open(dir, record.Options{Scrub: func() record.Filter { return blanker{} }})
	check(err)
	ask(&http.Client{Transport: &record.Transport{Recorder: recorder}}, server.URL)
	check(recorder.Close(context.Background()))

	for x, err := range tape.Read(dir) {
		check(err)
		fmt.Printf("%s %s\n", x.RequestBody(), x.Body())
	}
	// Output: xxxxxxxxxxxxxxx xxxxxxxxxxxxxx
}

func ExampleRecorder_Stats() {
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	dir, err := os.MkdirTemp("", "tapes")
	check(err)
	defer os.RemoveAll(dir)

	recorder, err := record.Open(dir, record.Options{MaxBody: 10})
	check(err)
	ask(&http.Client{Transport: &record.Transport{Recorder: recorder}}, server.URL)
	check(recorder.Close(context.Background()))

	stats := recorder.Stats()
	fmt.Println(stats.Bytes, "bytes recorded,", stats.LostBytes, "over the limit")
	// Output: 20 bytes recorded, 9 over the limit
}

func model(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "data: [DONE]\n\n") }

func ask(client *http.Client, base string) {
	response, err := client.Post(base+"/v1/completions", "application/json", strings.NewReader(`{"prompt":"Hi"}`))
	check(err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	check(err)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
