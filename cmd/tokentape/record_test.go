//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

func startUpstream(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func recordArgs(upstream, dir string, more ...string) []string {
	return append([]string{"record", "--upstream", upstream, "--listen", "127.0.0.1:0", "--out", dir}, more...)
}

func recorded(t *testing.T, dir string) (exchanges []*tape.Exchange) {
	t.Helper()
	for x, err := range tape.Read(dir) {
		if err != nil {
			t.Fatal(err)
		}
		exchanges = append(exchanges, x.Clone())
	}
	return exchanges
}

// ask returns the status and body of the reply, or the error.
func ask(url, body string, headers ...string) string {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if body == "" {
		request.Method = http.MethodGet
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, reply)
}

// onDisk returns all that a folder holds, both as it lies and decompressed.
func onDisk(t *testing.T, dir string) string {
	t.Helper()
	var all bytes.Buffer
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if info, _ := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", file, err)
		}
		all.Write(data)
	}
	return all.String() + clitest.OK(t, "convert", dir, "--to", "jsonl")
}

func TestRecordKeepsSecretsOffTheDiskAndOutOfTheLog(t *testing.T) {
	upstream := startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fail" {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Set-Cookie", "session=PLANTED")
		w.Header().Set("Link", "<https://example.com/next?access_token=PLANTED>")
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, len(password), " ", strings.Count(fmt.Sprint(r.Header, r.URL), "PLANTED"))
	})
	dir := filepath.Join(t.TempDir(), "tapes")
	recorder := clitest.Start(t, recordArgs(strings.Replace(upstream, "//", "//me:PLANTED@", 1)+"?code=PLANTED", dir,
		"--redact-header", "X-Badge", "--label-header", "X-Badge", "--verbose")...)
	secrets := []string{"X-Api-Key", "PLANTED", "Cookie", "a=PLANTED", "X-Amz-Security-Token", "PLANTED", "X-Badge", "PLANTED"}
	clitest.Contains(t, ask(recorder.URL+"/?key=PLANTED", "hi", secrets...), "200 7 6")
	failure := ask(recorder.URL+"/fail?X-Amz-Signature=PLANTED", "hi", "Authorization", "Bearer PLANTED")
	clitest.Contains(t, failure, "502 ", "tokentape: no response from the upstream")
	clitest.Eventually(t, "the journal", func() bool { return len(recorded(t, dir)) == 2 })

	journal := onDisk(t, dir)
	got := recorder.Stop(os.Interrupt)
	if all := failure + journal + onDisk(t, dir) + got.Stderr + got.Stdout; strings.Contains(all, "PLANTED") || got.Status != 0 {
		t.Errorf("exit status %d, or a secret in:\n%q", got.Status, all)
	}
	clitest.Contains(t, got.Stderr, "the upstream failed", "Recorded 2 exchanges in "+dir, "tokentape analyze "+dir)
}

func TestRecordPointsACommandAtEachProviderAndNoOther(t *testing.T) {
	upstream := startUpstream(t, func(http.ResponseWriter, *http.Request) {})
	dir := t.TempDir()
	cmd := clitest.Command(t, "record", "--out", dir, "--upstream", "openai="+upstream+"/v1", "--upstream", "gemini="+upstream+"/g", "--",
		"sh", "-c", `echo "$OPENAI_BASE_URL $GOOGLE_GEMINI_BASE_URL $ANTHROPIC_BASE_URL {url} end"; read -r _; exit 7`)
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL=untouched")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	recorder := clitest.StartCommand(t, cmd)
	urls := recorder.Await(`(\S+) (\S+) untouched ` + recorder.URL + ` end`)
	ask(urls[1]+"/chat", "hi")
	ask(urls[2]+"/v1beta", "hi")
	_ = stdin.Close()
	if got := recorder.Wait(); got.Status != 7 {
		t.Errorf("%+v", got)
	}
	if x := recorded(t, dir); len(x) != 2 || x[0].Request.URL != upstream+"/v1/chat" || x[1].Request.URL != upstream+"/g/v1beta" {
		t.Errorf("%+v", x)
	}
}

// recordCommandAsking sends requests to the base URL in a variable of record's command, and returns the replies and the tape.
func recordCommandAsking(t *testing.T, upstreams []string, variable string, targets ...string) (replies []string, exchanges []*tape.Exchange) {
	t.Helper()
	dir := t.TempDir()
	args := []string{"record", "--out", dir}
	for _, upstream := range upstreams {
		args = append(args, "--upstream", upstream)
	}
	cmd := clitest.Command(t, append(args, "--", "sh", "-c", `echo "base $`+variable+` end"; read -r _`)...)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	recorder := clitest.StartCommand(t, cmd)
	base := recorder.Await(`base (\S+) end`)[1]
	for _, target := range targets {
		replies = append(replies, ask(base+target, "hi", "Api-Key", "PLANTED"))
	}
	_ = stdin.Close()
	recorder.Wait()
	return replies, recorded(t, dir)
}

func startNamedUpstream(t *testing.T, name string) string {
	return name + "=" + startUpstream(t, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, name+" "+r.RequestURI) })
}

func TestRecordServesAnthropicSDKsWithAndWithoutV1(t *testing.T) {
	replies, x := recordCommandAsking(t, []string{startNamedUpstream(t, "anthropic")}, "ANTHROPIC_BASE_URL", "/messages?beta=true", "/v1/messages")
	if got := strings.Join(replies, ", "); got != "200 anthropic /v1/messages?beta=true, 200 anthropic /v1/messages" {
		t.Error(got)
	}
	if x[0].Request.Target != "/messages?beta=true" || x[0].Request.Labels["upstream"] != "anthropic" {
		t.Errorf("%+v", x[0].Request)
	}
}

func TestRecordKeepsAnAzureKeyFromTheOpenAIUpstream(t *testing.T) {
	openai := startNamedUpstream(t, "openai")
	targets := []string{"/deployments/d/chat/completions?api-version=2024-10-21", "/responses?api-version=2025-04-01-preview", "/responses"}
	replies, _ := recordCommandAsking(t, []string{openai}, "OPENAI_BASE_URL", targets...)
	clitest.Contains(t, replies[0], "421 ", "--upstream azure=URL")
	clitest.Contains(t, replies[1], "421 ")
	clitest.Contains(t, replies[2], "200 openai /v1/responses")

	replies, x := recordCommandAsking(t, []string{openai, startNamedUpstream(t, "azure")}, "OPENAI_BASE_URL", targets[0])
	if replies[0] != "200 azure /openai"+targets[0] || x[0].Request.Labels["upstream"] != "azure" {
		t.Errorf("%s, %+v", replies[0], x[0].Request)
	}
}

func TestRecordLabelsExchangesByTheirUpstreamsName(t *testing.T) {
	dir := t.TempDir()
	recorder := clitest.Start(t, recordArgs(startNamedUpstream(t, "blue"), dir)...)
	ask(recorder.URL+"/", "hi")
	recorder.Stop(os.Interrupt)
	if x := recorded(t, dir); x[0].Request.Labels["upstream"] != "blue" {
		t.Errorf("%+v", x[0].Request)
	}
}

func TestRecordTakesFlagsFromTheEnvironmentAndDrainsOnSIGTERM(t *testing.T) {
	finish := make(chan struct{})
	upstream := startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-finish:
			io.WriteString(w, "whole")
		case <-r.Context().Done():
		}
	})
	dir := t.TempDir()
	cmd := clitest.Command(t, "record", "--out", dir)
	cmd.Env = append(cmd.Env, "TOKENTAPE_UPSTREAM="+upstream, "TOKENTAPE_LISTEN=127.0.0.1:0", "TOKENTAPE_ADMIN=127.0.0.1:0", "TOKENTAPE_OUT=/dev/null/overridden",
		"TOKENTAPE_LABEL=a=1,b=2", "TOKENTAPE_LABEL_HEADER=tenant=X-Tenant", "TOKENTAPE_KEEP_AGE=7d", "TOKENTAPE_LOG_FORMAT=json")
	recorder := clitest.StartCommand(t, cmd)
	admin := recorder.Await(`"admin","listen":"([^"]+)"`)[1]
	clitest.Contains(t, ask(admin+"/healthz", ""), "200 ok")

	reply := make(chan string)
	go func() { reply <- ask(recorder.URL, "", "X-Tenant", "t") }()
	clitest.Eventually(t, "the open exchange", func() bool { return strings.Contains(ask(admin+"/metrics", ""), "\ntokentape_open_exchanges 1\n") })
	_ = cmd.Process.Signal(syscall.SIGTERM)
	clitest.Eventually(t, "the health check to fail", func() bool { return strings.HasPrefix(ask(admin+"/healthz", ""), "503") })
	close(finish)
	clitest.Contains(t, <-reply, "200 whole")

	got := recorder.Wait()
	events := clitest.Decode[map[string]any](t, got.Stderr)
	if last := events[len(events)-1]; got.Status != 0 || last["exchanges"] != 1.0 {
		t.Errorf("%+v", got)
	}
	x := recorded(t, dir)[0]
	clitest.Contains(t, fmt.Sprint(x.Request.Labels, x.End.Outcome), "map[a:1 b:2 tenant:t]complete")
}

func TestRecordRestartsOnAnInheritedSocketWithoutRefusingARequest(t *testing.T) {
	upstream := startUpstream(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok") })
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dir := t.TempDir()
	start := func() *clitest.Server {
		socket, err := listener.File()
		if err != nil {
			t.Fatal(err)
		}
		defer socket.Close()
		cmd := inShell(t, "export LISTEN_PID=$$ LISTEN_FDS=1", recordArgs(upstream, dir))
		cmd.ExtraFiles = []*os.File{socket}
		return clitest.StartCommand(t, cmd)
	}

	recorder := start()
	stop, sent := make(chan struct{}), make(chan int)
	go func() {
		for n := 1; ; n++ {
			// Every other request opens a new connection.
			if reply := ask("http://"+listener.Addr().String(), "hi", "Connection", []string{"close", "keep-alive"}[n%2]); reply != "200 ok" {
				t.Error(reply)
			}
			select {
			case <-stop:
				sent <- n
				return
			default:
			}
		}
	}()
	for range 3 {
		before := len(recorded(t, dir))
		clitest.Eventually(t, "traffic", func() bool { return len(recorded(t, dir)) > before })
		recorder.Stop(syscall.SIGTERM)
		recorder = start()
	}
	close(stop)
	want := <-sent
	recorder.Stop(syscall.SIGTERM)
	if got := len(recorded(t, dir)); got != want {
		t.Errorf("%d exchanges recorded of %d", got, want)
	}
}

func TestRecordSharesItsPortOnlyWhenAsked(t *testing.T) {
	upstream := startUpstream(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "ok") })
	dir := t.TempDir()
	old := clitest.Start(t, recordArgs(upstream, dir, "--reuse-port")...)
	again := []string{"record", "--upstream", upstream, "--out", dir, "--listen", strings.TrimPrefix(old.URL, "http://")}
	clitest.Contains(t, clitest.Run(t, again...).Stderr, "address already in use; choose another address with --listen")
	clitest.Start(t, append(again, "--reuse-port")...)
	old.Stop(syscall.SIGTERM)
	clitest.Contains(t, ask(old.URL, "hi"), "200 ok")
}

func TestRecordExplainsBadUsageInOneLine(t *testing.T) {
	upstream := startUpstream(t, func(http.ResponseWriter, *http.Request) {})
	file := clitest.WriteFile(t, "file", "text")
	for want, args := range map[string][]string{
		"not an http or https URL": {"--upstream", "ftp://me:PLANTED@127.0.0.1"},
		"no provider":              {"--upstream", "opneai=" + upstream, "--", "true"},
		"--sample must":            {"--sample", "0"},
		"write a size":             {"--keep-size", "lots"},
		"name=value":               {"--label", "build"},
		"give both":                {"--tls-cert", file},
		"holds no certificate":     {"--ca", file},
		"cannot record into":       {"--out", file},
	} {
		got := clitest.Run(t, recordArgs(upstream, t.TempDir(), args...)...)
		if got.Status != 2 || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, want) || strings.Contains(got.Stderr, "PLANTED") {
			t.Errorf("%v: %+v", args, got)
		}
	}
}
