package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// requestRows is a tape of requests that arrived 300 ms apart, and is written in the reverse order.
func requestRows(t *testing.T) string {
	const row = `{"exchange":"e%d","kind":"request","start_unix_ns":%d,"method":"POST","target":"%s","data":"{\"model\": \"old\",\"n\":%[1]d}",` +
		`"headers":[{"name":"host","value":"old.example"},{"name":"%[4]s","value":"[redacted]"},{"name":"cookie","value":"left-in"},{"name":"x-app","value":"kept"}]}` + "\n"
	return clitest.WriteFile(t, "requests.jsonl",
		fmt.Sprintf(row, 2, 1_300_000_000, "/v1beta/models/old:generateContent?alt=sse&key=[redacted]", "x-signature")+
			fmt.Sprintf(row, 1, 1_000_000_000, "/v1/messages", "x-api-key"))
}

// startListener returns a server, and a function that lists the requests it got.
func startListener(t *testing.T) (url string, heard func() []string) {
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, fmt.Sprint(r.URL, " ", r.Host, " ", r.Header, " ", string(body)))
		io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}

func TestResendKeepsArrivalTimesAndReplacesCredentials(t *testing.T) {
	url, heard := startListener(t)
	out := filepath.Join(t.TempDir(), "after")
	cmd := clitest.Command(t, "resend", requestRows(t), "--upstream", url, "--out", out, "--model", "new", "--concurrency", "1", "--speed", "1", "-H", "x-pass: hush")
	cmd.Env = append(cmd.Env, "TOKENTAPE_API_KEY=sk-hush")
	start := time.Now()
	got := clitest.Finish(t, cmd)
	requests := heard()
	if got.Status != 0 || len(requests) != 2 || time.Since(start) < 300*time.Millisecond {
		t.Fatalf("after %v: %+v, %q", time.Since(start), got, requests)
	}
	clitest.Contains(t, got.Stdout, "Sent 2 requests: 2 with status 200", "late by", "tokentape compare")
	clitest.Contains(t, requests[0], "/v1/messages ", "X-Api-Key:[sk-hush]", "X-App:[kept]", "X-Pass:[hush]", `{"model": "new","n":1}`)
	clitest.Contains(t, requests[1], "/v1beta/models/new:generateContent?alt=sse ", "X-Goog-Api-Key:[sk-hush]")
	for _, stale := range []string{"redacted", "left-in", "old.example"} {
		if strings.Contains(fmt.Sprint(requests), stale) {
			t.Errorf("%s was sent: %q", stale, requests)
		}
	}
	if recorded := clitest.OK(t, "convert", out); strings.Count(recorded, `"kind":"end"`) != 2 || strings.Contains(recorded, "hush") {
		t.Errorf("the new tape is\n%s", recorded)
	}
}

func TestResendTakesAProvidersKeyOnlyForThatProvider(t *testing.T) {
	for name, wantsKey := range map[string]bool{"": false, "anthropic=": false, "openai=": true} {
		url, heard := startListener(t)
		cmd := clitest.Command(t, "resend", requestRows(t), "--upstream", name+url, "--out", t.TempDir(), "--speed", "0")
		cmd.Env = append(cmd.Env, "OPENAI_API_KEY=sk-hush", "TOKENTAPE_API_KEY=")
		if got := clitest.Finish(t, cmd); got.Status != 0 || strings.Contains(fmt.Sprint(heard()), "sk-hush") != wantsKey {
			t.Errorf("with %q: %+v, %q", name, got, heard())
		}
	}
}

func TestResendSaysWhenNothingReachesTheServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	got := clitest.Run(t, "resend", requestRows(t), "--upstream", server.URL, "--out", t.TempDir(), "--speed", "0")
	if got.Status != 2 || !strings.Contains(got.Stderr, "no request reached the server") {
		t.Errorf("got %+v", got)
	}
}

func TestResendRefusesWhatItWouldGetWrong(t *testing.T) {
	url, heard := startListener(t)
	before := requestRows(t)
	for says, args := range map[string][]string{
		"already holds a tape": {"--out", filepath.Dir(before)},
		"cannot set Host":      {"--out", t.TempDir(), "-H", "Host: other"},
	} {
		got := clitest.Run(t, append([]string{"resend", before, "--upstream", url}, args...)...)
		if got.Status != 2 || !strings.Contains(got.Stderr, says) || len(heard()) > 0 {
			t.Errorf("%q: %+v, %q", args, got, heard())
		}
	}
}

func TestResendFindsV1AndSkipsPartOfARequest(t *testing.T) {
	const row = `{"exchange":"e%d","kind":"request","method":"POST","target":"/chat","url":"http://old.example/v1/chat","recorder":"r",` +
		`"data":"{}","headers":[{"name":"content-length","value":"%[1]d"}]}` + "\n"
	before := clitest.WriteFile(t, "requests.jsonl", fmt.Sprintf(row, 2)+fmt.Sprintf(row, 9))
	for _, path := range []string{"", "/v1"} {
		url, heard := startListener(t)
		clitest.Contains(t, clitest.OK(t, "resend", before, "--upstream", url+path, "--out", t.TempDir()), "Sent 1 request", "Skipped 1 exchange")
		clitest.Contains(t, fmt.Sprint(heard()), "[/v1/chat ")
	}
}
