package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// replyTokens makes a reply of about 250 chunks.
const replyTokens = 247

func exchangeID(n int) string { return fmt.Sprintf("0193fd5c%012x", n) }

// exchange makes up the n'th exchange of a run, with jittered times.
func (a *author) exchange(n int, path, messages string, events []string) *tape.Exchange {
	jitter := func(around time.Duration) time.Duration { return around/2 + time.Duration(a.Int64N(int64(around))) }
	body := `{"model":"` + modelName + `","stream":true,"stream_options":{"include_usage":true},"messages":[` + messages + `]}`
	x := &tape.Exchange{
		ID: exchangeID(n), Start: time.Unix(1766650000, 0).Add(time.Duration(n)*50*time.Millisecond + jitter(20*time.Millisecond)),
		Request: tape.Request{
			Offset: tape.At(0), Protocol: "HTTP/1.1", Method: "POST", Target: path, URL: "http://127.0.0.1:8000" + path,
			Source: "tapebench", Host: "host", Recorder: "0193fd5c", Fidelity: tape.Exact, Scrubbed: new(false),
			Headers: tape.Headers{
				{Name: "accept", Value: "application/json"}, {Name: "authorization", Value: tape.Redacted},
				{Name: "content-length", Value: fmt.Sprint(len(body))}, {Name: "content-type", Value: "application/json"},
				{Name: "host", Value: "127.0.0.1:8787"}, {Name: "user-agent", Value: "OpenAI/Python 2.29.0"},
			},
		},
		Response: tape.Response{Offset: tape.At(jitter(4 * time.Millisecond)), Status: 200, Headers: tape.Headers{
			{Name: "content-type", Value: "text/event-stream; charset=utf-8"}, {Name: "server", Value: "uvicorn"},
		}},
	}
	for part := range slices.Chunk([]byte(body), 32<<10) {
		x.RequestChunks = append(x.RequestChunks, tape.Chunk{Offset: tape.At(jitter(50 * time.Microsecond)), Data: part})
	}
	at := jitter(200 * time.Millisecond)
	for _, event := range events {
		at += jitter(20 * time.Millisecond)
		x.Chunks = append(x.Chunks, tape.Chunk{Offset: tape.At(at), Data: []byte(event)})
	}
	x.End = tape.End{Offset: tape.At(at + jitter(time.Millisecond)), Outcome: tape.Complete, Sent: tape.At(jitter(time.Millisecond)), Blocked: new(jitter(time.Millisecond))}
	return x
}

func message(role string, tokens []string) string {
	return `{"role":"` + role + `","content":"` + strings.Join(tokens, "") + `"}`
}

// A generated tape has the same number of chunks in each exchange.
type generated struct {
	path              string
	exchanges, chunks int
	size              int64
}

// chatTape returns a tape of short prompts with at least that many chunks.
func (b *bench) chatTape(w workload, chunks int) (generated, error) {
	a := newAuthor(b.words)
	return b.tape(w.name, max(chunks/b.shrink/250, 1), func(n int) *tape.Exchange {
		return a.exchange(n, w.path, message("user", a.write(promptTokens)), w.events(a, a.write(replyTokens)))
	})
}

// tape writes a tape, unless the folder has it from an earlier run.
func (b *bench) tape(name string, exchanges int, exchange func(n int) *tape.Exchange) (generated, error) {
	g := generated{path: filepath.Join(b.dir, fmt.Sprintf("%s-%d.parquet", strings.ReplaceAll(name, " ", "-"), exchanges)), exchanges: exchanges}
	first := exchange(0)
	g.chunks = exchanges * len(first.Chunks)
	if info, err := os.Stat(g.path); err == nil {
		g.size = info.Size()
		return g, nil
	}
	fmt.Fprintln(os.Stderr, "generating", filepath.Base(g.path))
	draft, err := store.Create(g.path, false)
	if err != nil {
		return g, err
	}
	defer draft.Discard()
	writer := tape.NewParquetWriter(draft, "")
	err = writer.Write(first)
	for n := 1; n < exchanges && err == nil; n++ {
		err = writer.Write(exchange(n))
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		return g, err
	}
	if err := draft.Publish(); err != nil {
		return g, err
	}
	info, err := os.Stat(g.path)
	if err == nil {
		g.size = info.Size()
	}
	return g, err
}
