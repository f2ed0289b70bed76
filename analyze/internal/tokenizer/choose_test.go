package tokenizer

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	oldCommit = "0123456789012345678901234567890123456789"
	newCommit = "abcdefabcdefabcdefabcdefabcdefabcdefabcd"
)

// A mockHub serves every model of the organization acme, by a redirect to another port.
type mockHub struct {
	variables map[string]string

	mutex    sync.Mutex
	requests []string // path and Authorization
	notices  []string
}

func newMockHub(t testing.TB) *mockHub {
	m := &mockHub{}
	serve := func(handle http.HandlerFunc) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			m.mutex.Lock()
			m.requests = append(m.requests, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
			m.mutex.Unlock()
			handle(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	storage := serve(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, small("", "")) })
	endpoint := serve(func(w http.ResponseWriter, r *http.Request) {
		switch parts := strings.Split(r.URL.Path, "/"); parts[1] {
		case "acme":
			w.Header().Set("X-Repo-Commit", strings.Replace(parts[4], "main", newCommit, 1))
			http.Redirect(w, r, storage+"/blob", http.StatusFound)
		case "portal":
			w.Header().Set("X-Repo-Commit", newCommit)
			io.WriteString(w, "<html>")
		case "odd":
			w.Header().Set("X-Repo-Commit", "../../elsewhere")
			io.WriteString(w, small("", ""))
		default:
			w.Header().Set("X-Error-Code", parts[1])
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	m.variables = map[string]string{"HF_HOME": t.TempDir(), "HF_ENDPOINT": endpoint + "/"}
	return m
}

func (m *mockHub) chooser(t testing.TB, choices ...string) (*Chooser, error) {
	return NewChooser(t.Context(), Options{
		Choices: choices,
		Getenv:  func(name string) string { return m.variables[name] },
		Notify:  func(text string) { m.notices = append(m.notices, text) },
	})
}

func (m *mockHub) path(name string) string { return filepath.Join(m.variables["HF_HOME"], name) }

func (m *mockHub) wantRequests(t *testing.T, want ...string) {
	t.Helper()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !slices.Equal(m.requests, want) {
		t.Errorf("requests %q, want %q", m.requests, want)
	}
}

func choose(t testing.TB, m *mockHub, choices ...string) *Chooser {
	t.Helper()
	if m == nil {
		m = newMockHub(t)
	}
	c, err := m.chooser(t, choices...)
	must(t, err)
	return c
}

// wantNames checks the name of each model's tokenizer; "" means none.
func wantNames(t *testing.T, c *Chooser, want map[string]string) {
	t.Helper()
	for model, name := range want {
		got, err := c.For(model)
		if err != nil || (got == nil) != (name == "") || got != nil && got.Name != name {
			t.Errorf("model %q: got %v, %v; want %q", model, got, err, name)
		}
	}
}

func TestWithoutAChoiceOnlyTheModelsOwnCachedTokenizerIsUsed(t *testing.T) {
	m := newMockHub(t)
	writeFile(t, m.path("hub/models--acme--a/refs/main"), newCommit)
	writeFile(t, m.path("hub/models--acme--a/snapshots/"+oldCommit+"/tokenizer.json"), "not main")
	writeFile(t, m.path("hub/models--acme--a/snapshots/"+newCommit+"/tokenizer.json"), small("", ""))
	writeFile(t, m.path("hub/models--acme--pinned/snapshots/"+oldCommit+"/tokenizer.json"), small("", ""))
	writeFile(t, m.path("hub/models--acme--t5/snapshots/"+oldCommit+"/tokenizer.json"), `{"model":{"type":"Unigram"}}`)
	c := choose(t, m)
	for range 2 {
		wantNames(t, c, map[string]string{
			"acme/a": "acme/a", "acme/pinned": "acme/pinned", "acme/t5": "", "acme/b": "", "other/a": "", "a": "", "": "",
			"acme--a": "", "x/../models--acme--a": "", tinyPath: "", "gpt-4o": "", "o200k_base": "",
		})
	}
	m.wantRequests(t)
	if len(m.notices) != 1 || !strings.Contains(m.notices[0], "Unigram") {
		t.Errorf("notices: %q", m.notices)
	}
	wantNames(t, choose(t, m, "none"), map[string]string{"acme/a": ""})
}

func TestChoicesByModel(t *testing.T) {
	odd := writeFile(t, filepath.Join(t.TempDir(), "step=100", fileName), small("", ""))
	c := choose(t, nil, "x="+tinyPath, odd, "y=none", "acme/z=auto", "typo=none")
	wantNames(t, c, map[string]string{"x": tinyPath, "y": "", "acme/z": "acme/z", "other": odd, "": odd})
	for model, want := range map[string]bool{"x": true, "y": true, "acme/z": true, "other": false, "": false} {
		if c.Claim(model) != want {
			t.Errorf("Claim(%q) is not %v", model, want)
		}
	}
	if got := c.Unused(); !slices.Equal(got, []string{"typo"}) {
		t.Errorf("unused: %q", got)
	}
}

func TestBadChoicesFailAtOnceAndOffline(t *testing.T) {
	m := newMockHub(t)
	for want, choices := range map[string][]string{
		"MODEL=TOKENIZER":    {"x="},
		"a second tokenizer": {"auto", tinyPath},
		"no such file":       {"models/tokenizer.json"},
		"o200k_base":         {"./missing"},
		"tokenizer.json: ":   {t.TempDir()},
	} {
		_, err := m.chooser(t, choices...)
		wantError(t, err, want)
	}
	m.variables["HF_HUB_OFFLINE"] = "Yes"
	_, err := m.chooser(t, "acme/a")
	wantError(t, err, "HF_HUB_OFFLINE")
	m.wantRequests(t)
}

func TestDownloadHappensOnceAndKeepsTheTokenFromOtherHosts(t *testing.T) {
	m := newMockHub(t)
	writeFile(t, m.path("token"), "hf_secret\n")
	wantNames(t, choose(t, m, "acme/a"), map[string]string{"any": "acme/a"})
	for _, choices := range [][]string{{"acme/a"}, {"auto"}, nil} {
		wantNames(t, choose(t, m, choices...), map[string]string{"acme/a": "acme/a"})
	}
	m.wantRequests(t, "/acme/a/resolve/main/tokenizer.json Bearer hf_secret", "/blob")
	if got := readFile(t, m.path("hub/models--acme--a/refs/main")); got != newCommit {
		t.Errorf("refs/main holds %q", got)
	}
}

func TestDownloadJoinsTheCachedRevision(t *testing.T) {
	m := newMockHub(t)
	m.variables["HF_TOKEN"] = "hf_secret"
	main := writeFile(t, m.path("hub/models--acme--a/refs/main"), oldCommit)
	choose(t, m, "acme/a")
	m.wantRequests(t, "/acme/a/resolve/"+oldCommit+"/tokenizer.json Bearer hf_secret", "/blob")
	if got := readFile(t, main); got != oldCommit {
		t.Errorf("refs/main moved to %q", got)
	}
}

func TestFailedDownloadsSayWhatToPassAndCacheNothing(t *testing.T) {
	m := newMockHub(t)
	c := choose(t, m, "auto")
	for model, want := range map[string]string{
		"RepoNotFound/m": "private", "GatedRepo/m": "gated", "EntryNotFound/m": "has no tokenizer.json", "portal/m": "not valid JSON",
	} {
		_, err := c.For(model)
		wantError(t, err, model, want, "pass --tokenizer", model+"=PATH")
		_, err = m.chooser(t, model)
		wantError(t, err, model, want, "pass --tokenizer")
	}
	wantNames(t, c, map[string]string{"odd/m": "odd/m"})
	if written, _ := os.ReadDir(m.path("")); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestModelNamesSteerNoRequest(t *testing.T) {
	m := newMockHub(t)
	c := choose(t, m, "auto")
	for _, model := range []string{
		"", ".", "..", "../a", "acme/..", "/acme", "acme/", "acme/a/b", `acme\a`, "acme/a?b", "acme/a#b", "acme/%2e%2e", "@acme/a", "a:8b",
		"acme--a", "acme/a b", "acme/a\n", "acme/é", strings.Repeat("a", 97), tinyPath,
	} {
		_, err := c.For(model)
		wantError(t, err, "pass --tokenizer")
	}
	m.wantRequests(t)
}

func TestDownloadsAreLimited(t *testing.T) {
	c := choose(t, nil, "auto")
	var err error
	for i := range maxDownloads + 1 {
		_, err = c.For(fmt.Sprint("unknown/m", i))
	}
	wantError(t, err, "32 downloads")
}

func TestOpenAIModelsUseBuiltInEncodings(t *testing.T) {
	for model, want := range map[string]string{
		"gpt-4o-mini": "o200k_base", "gpt-5.1": "o200k_base", "o3": "o200k_base", "ft:gpt-4.1:acme::x": "o200k_base",
		"gpt-4-turbo": "cl100k_base", "gpt-3.5-turbo": "cl100k_base", "gpt-4all": "", "o1-labs/m": "", "openai/gpt-oss-20b": "",
		"gpt-oss-120b": "o200k_harmony", "gpt-oss:20b": "o200k_harmony", "gpt-oss": "o200k_harmony",
	} {
		if got, _ := encodingOfModel(model); got.name != want {
			t.Errorf("%s: got %q, want %q", model, got.name, want)
		}
	}
	m := newMockHub(t)
	cl100k, err := choose(t, m, "auto").For("gpt-4")
	must(t, err)
	if got := encode(t, cl100k, "Hello world"); !slices.Equal(got, []int32{9906, 1917}) {
		t.Errorf("got %v", got)
	}
	m.wantRequests(t)
}

func TestCacheLocation(t *testing.T) {
	variables := map[string]string{}
	for _, step := range [][3]string{
		{"", "", ""},
		{"HOME", "/home", "/home/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "/xdg", "/xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "/home/hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "/old", "/old"},
		{"HF_HUB_CACHE", "/new", "/new"},
	} {
		variables[step[0]] = step[1]
		if got := newHub(func(name string) string { return variables[name] }).cache; filepath.ToSlash(got) != step[2] {
			t.Errorf("with %v: got %q, want %q", variables, got, step[2])
		}
	}
}
