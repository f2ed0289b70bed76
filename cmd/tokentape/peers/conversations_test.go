//go:build peers

package peers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// chat returns the text of a streamed reply.
func chat(t *testing.T, url string, seed int, messages ...message) (reply string) {
	body, _ := json.Marshal(map[string]any{"messages": messages, "seed": seed, "max_tokens": 20, "stream": true, "stream_options": map[string]bool{"include_usage": true}})
	response, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	events, _ := io.ReadAll(response.Body)
	var pieces []string
	for line := range strings.Lines(string(events)) {
		var event struct{ Choices []struct{ Delta message } }
		if json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &event) == nil && len(event.Choices) > 0 {
			pieces = append(pieces, event.Choices[0].Delta.Content)
		}
	}
	return strings.Join(pieces, "")
}

func TestPeerAClockInTheSystemPromptBreaksLlamaServersCache(t *testing.T) {
	dir := t.TempDir()
	recorder := clitest.Start(t, "record", "--upstream", startLlamaWithSlots(t, 1).URL, "--listen", "127.0.0.1:0", "--out", dir)
	rules := strings.Repeat("The rays of light are refracted in the prism. ", 150)
	history := []message{{}}
	for turn, clock := range []string{"09:00", "09:00", "09:07", "09:07"} {
		history[0] = message{"system", "It is " + clock + ". " + rules}
		history = append(history, message{"user", fmt.Sprint("What of colour ", turn, "?")})
		history = append(history, message{"assistant", chat(t, recorder.URL, turn, history...)})
	}
	recorder.Stop(os.Interrupt)

	rows := clitest.OK(t, "requests", dir, "--format", "csv", "--columns", "turn,cache_break,cache_break.at")
	if want := "1,,\n2,,\n3,system-changed,messages[0]\n4,,\n"; !strings.HasSuffix(rows, want) {
		t.Errorf("got\n%s", rows)
	}
	clitest.Contains(t, clitest.OK(t, "show", dir, "--where", "turn=3"), `It is 09:00.`, `It is 09:07.`, "Move what varies")
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen %s; location / { proxy_pass %s; proxy_buffering off; proxy_http_version 1.1; } }
}`

func startNginx(t *testing.T, upstream string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	config := clitest.WriteFile(t, "nginx.conf", fmt.Sprintf(nginxConfig, address, upstream))
	nginx := exec.CommandContext(t.Context(), "nginx", "-e", "stderr", "-p", filepath.Dir(config), "-c", config)
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = nginx.Wait() })
	clitest.Eventually(t, "nginx to listen", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
	return "http://" + address
}

func TestPeerNginxBetweenTwoRecordersPairsCompletely(t *testing.T) {
	outerDir, innerDir := t.TempDir(), t.TempDir()
	inner := clitest.Start(t, "record", "--upstream", startLlama(t), "--listen", "127.0.0.1:0", "--out", innerDir)
	outer := clitest.Start(t, "record", "--upstream", startNginx(t, inner.URL), "--listen", "127.0.0.1:0", "--out", outerDir)
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for seed := range 10 {
				chat(t, outer.URL, seed, message{"user", "The same question from everyone."})
			}
		})
	}
	clients.Wait()
	outer.Stop(os.Interrupt)
	inner.Stop(os.Interrupt)

	got := clitest.Decode[struct {
		Paired, Retried int
		OnlyOuter       int `json:"only_outer"`
		OnlyInner       int `json:"only_inner"`
		Changed         map[string]int
		Added           struct{ Min float64 } `json:"added_ttft_ms"`
	}](t, clitest.OK(t, "compare", "--hops", outerDir, innerDir, "--format", "json"))[0]
	if got.Paired != 40 || got.Retried+got.OnlyOuter+got.OnlyInner != 0 || fmt.Sprint(got.Changed) != "map[finish_reason:0 mode:0 text:0 usage:0]" || got.Added.Min <= 0 {
		t.Errorf("%+v", got)
	}
}
