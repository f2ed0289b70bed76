package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
)

// scrubbing measures how much longer a client with a long prompt waits under --scrub.
func (b *bench) scrubbing() error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Yes."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	prompt, err := b.longPrompt(1_000_000 / b.shrink)
	if err != nil {
		return err
	}
	proxies := []proxy{b.recorder("tokentape"), b.recorder("tokentape --scrub", "--scrub")}
	waits := make([][]time.Duration, len(proxies))
	for range b.runs {
		for i, p := range proxies {
			more, err := b.promptWaits(p, server.URL, prompt)
			if err != nil {
				return err
			}
			waits[i] = append(waits[i], more...)
		}
	}
	plain := ratio(percentile(waits[0], 50), time.Millisecond)
	scrubbed := ratio(percentile(waits[1], 50), time.Millisecond)
	startTable("record, a prompt of 1 MB: the client's wait", "without --scrub", "with", "added", "target")
	fmt.Printf("| %.1f ms | %.1f ms | %.1f ms | %s |\n", plain, scrubbed, scrubbed-plain, b.atMost(scrubbed-plain, 5))
	return nil
}

func (b *bench) longPrompt(size int) ([]byte, error) {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		text.WriteString(b.words[i%len(b.words)] + " ")
	}
	return json.Marshal(map[string]any{"stream": true, "messages": []map[string]string{{"role": "user", "content": text.String()}}})
}

// promptWaits sends the prompt several times, and requires that the tape has each one whole.
func (b *bench) promptWaits(p proxy, upstream string, prompt []byte) (waits []time.Duration, err error) {
	const requests = 8
	dir, err := os.MkdirTemp(b.dir, "proxy-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	_, err = p.around(dir, upstream, func(url string) error {
		for range requests {
			start := time.Now()
			response, err := http.Post(url+chatPath, "application/json", bytes.NewReader(prompt))
			if err != nil {
				return err
			}
			_, err = io.Copy(io.Discard, response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return err
			}
			waits = append(waits, time.Since(start))
			time.Sleep(250 * time.Millisecond / time.Duration(b.shrink))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	whole := 0
	for x, err := range tape.Read(dir) {
		if err == nil && len(x.RequestBody()) == len(prompt) {
			whole++
		}
	}
	if whole != requests {
		return nil, fmt.Errorf("%s: %d of %d prompts are whole on the tape", p.name, whole, requests)
	}
	return waits, nil
}
