//go:build peers

package peers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// moodyServer streams a chat. The model's name says how: "fails", "repeats" and "hangs" go wrong.
func moodyServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		is := func(model string) bool { return strings.Contains(string(body), model) }
		if is("fails") {
			http.Error(w, "no", http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		text := ""
		for word := range strings.FieldsSeq("The ferry leaves at dawn and reaches the island before noon.") {
			if !is("repeats") {
				text = ""
			}
			text += " " + word
			fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",\"content\":%q}}]}\n\n", text)
			_ = http.NewResponseController(w).Flush()
			if is("hangs") {
				<-r.Context().Done()
				return
			}
			time.Sleep(2 * time.Millisecond)
		}
		fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":11}}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func askModel(t *testing.T, url, model string, headers ...string) {
	name, _ := json.Marshal(model)
	body := fmt.Sprintf(`{"model":%s,"stream":true,"messages":[{"role":"user","content":"When?"}]}`, name)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/chat/completions", strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if response, err := http.DefaultClient.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
}

// A terminal is an emulator on a pty.
type terminal struct {
	mutex    sync.Mutex
	emulator *vt.Emulator
	pty      *os.File
}

func (s *terminal) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.emulator.Write(p)
}

func (s *terminal) resize(width, height int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.emulator.Resize(width, height)
	return pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// await waits for a screen that has not scrolled, and has all the texts.
func (s *terminal) await(t *testing.T, texts ...string) (screen string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log("\n" + screen)
		}
	}()
	clitest.Eventually(t, fmt.Sprintf("a screen with %q", texts), func() bool {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		screen = s.emulator.String()
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return strings.HasPrefix(screen, "tokentape watch")
	})
	return screen
}

func TestPeerWatchFitsATerminalAndFollowsItsSize(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "tapes")
	watch := clitest.Command(t, "watch", dir)
	file, err := pty.StartWithSize(watch, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	screen := &terminal{emulator: vt.NewEmulator(80, 24), pty: file}
	go func() { _, _ = io.Copy(screen, file) }()
	screen.await(t, "Waiting for a recorder")

	recorder := clitest.Start(t, "record", "--upstream", moodyServer(t), "--listen", "127.0.0.1:0", "--out", dir)
	for _, model := range []string{"fine", "fine", "fails", "repeats", "wide-模型-\x1b[2J-" + strings.Repeat("long", 30)} {
		askModel(t, recorder.URL, model)
	}
	for range 30 {
		go askModel(t, recorder.URL, "hangs")
	}
	screen.await(t, "q quits", "TTFT p50", "tok/s", "fails", "cumulative-text", "Open: 30", " s ago", " more")

	if err := screen.resize(120, 60); err != nil {
		t.Fatal(err)
	}
	clitest.Eventually(t, "every open request", func() bool { return strings.Count(screen.await(t, "Open: 30"), " s ago") == 30 })
	if err := screen.resize(40, 10); err != nil {
		t.Fatal(err)
	}
	screen.await(t, "Open: 30", "…")

	_, _ = file.WriteString("q")
	if err := watch.Wait(); err != nil {
		t.Error(err)
	}
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), peer(t, "prometheus/usr", "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if got := clitest.Finish(t, cmd); got.Status != 0 {
		t.Errorf("promtool %s: %s%s", args, got.Stdout, got.Stderr)
	}
}

func TestPeerPromtoolAcceptsTheMetricsAndTheRules(t *testing.T) {
	dir := t.TempDir()
	watch := clitest.Start(t, "watch", dir, "--metrics", "127.0.0.1:0", "--group-by", "model,labels.result")
	recorder := clitest.Start(t, "record", "--upstream", moodyServer(t), "--listen", "127.0.0.1:0", "--out", dir)
	go askModel(t, recorder.URL, "hangs")
	for _, model := range []string{"fine", "fails", "repeats"} {
		askModel(t, recorder.URL, model)
	}
	var metrics string
	clitest.Eventually(t, "the metrics of all four", func() bool {
		response, err := http.Get(watch.URL + "/metrics")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		metrics = string(text)
		return strings.Contains(metrics, `check="cumulative-text"`) && strings.Contains(metrics, "tokentape_open_requests 1")
	})
	clitest.Contains(t, metrics, `model="fails",result="failed"} 1`, `model="fine",type="output"} 11`, "tokentape_itl_seconds_bucket", "tokentape_oldest_open_request_age_seconds")
	promtool(t, metrics, "check", "metrics")
	promtool(t, "", "check", "rules", filepath.Join(clitest.Root(), "docs", "examples", "alerts.yml"))
	promtool(t, "", "test", "rules", "alerts_test.yml")
}
