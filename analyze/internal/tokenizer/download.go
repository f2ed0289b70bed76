package tokenizer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/store"
)

const (
	answerTimeout   = 30 * time.Second
	downloadTimeout = 10 * time.Minute
	maxRedirects    = 10
)

// download fetches a repository's tokenizer and leaves it in the cache.
func (h hub) download(ctx context.Context, repo repository, notify func(string)) (*Tokenizer, error) {
	if h.offline {
		return nil, fmt.Errorf("%s is not in the Hugging Face cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids a download", repo)
	}
	notify(fmt.Sprintf("downloading the tokenizer of %s", repo))
	// Weights that are already cached stay in use: moving main would hide them from other programs.
	text, commit, err := h.fetch(ctx, repo, cmp.Or(h.mainCommit(repo), "main"))
	if err != nil {
		return nil, fmt.Errorf("cannot download the tokenizer of %s: %w", repo, err)
	}
	t, err := parse(string(repo), text)
	if err != nil {
		return nil, fmt.Errorf("the tokenizer of %s: %w", repo, err)
	}
	if err := h.keep(repo, commit, text); err != nil {
		notify(fmt.Sprintf("the tokenizer of %s is not kept for next time: %v", repo, err))
	}
	return t, nil
}

func (h hub) fetch(ctx context.Context, repo repository, revision string) (text, commit string, err error) {
	address := fmt.Sprintf("%s/%s/resolve/%s/%s", h.endpoint, repo, revision, fileName)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" {
		return "", "", errors.New("HF_ENDPOINT is not a URL")
	}
	if token := h.accessToken(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{
		Timeout:   downloadTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: answerTimeout, DisableKeepAlives: true},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			commit = cmp.Or(commit, next.Response.Header.Get("X-Repo-Commit"))
			// net/http alone would pass the token on to a subdomain or another port.
			if next.URL.Host != request.URL.Host || next.URL.Scheme != request.URL.Scheme {
				next.Header.Del("Authorization")
			}
			if len(earlier) >= maxRedirects {
				return errors.New("too many redirects")
			}
			return nil
		},
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "", "", failure.Err // without the URL, which may be signed
	} else if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", "", errors.New(refusal(response))
	}
	text, err = readLimited(response.Body)
	return text, cmp.Or(commit, response.Header.Get("X-Repo-Commit")), err
}

func (h hub) accessToken() string {
	if h.token != "" {
		return strings.TrimSpace(h.token)
	}
	saved, _ := os.ReadFile(h.tokenPath)
	return strings.TrimSpace(string(saved))
}

func refusal(response *http.Response) string {
	switch code := response.Header.Get("X-Error-Code"); {
	case code == "GatedRepo":
		return "the model is gated and needs an HF_TOKEN that was granted access"
	case code == "EntryNotFound":
		return "the model has no " + fileName
	case code == "RevisionNotFound":
		return "the model has no such revision"
	case strings.HasPrefix(response.Header.Get("X-Error-Message"), "Invalid credentials"):
		return "Hugging Face rejects the access token (HF_TOKEN)"
	case code == "RepoNotFound", response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusNotFound:
		return "the model is unknown to Hugging Face, or private and needs HF_TOKEN"
	}
	return fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// keep stores a file in the layout that Hugging Face's own client uses where it cannot link.
func (h hub) keep(repo repository, commit, text string) error {
	if h.cache == "" {
		return errors.New("there is no home folder; set HF_HOME")
	}
	if !isCommit(commit) {
		return errors.New("the server did not name its revision")
	}
	if err := publish(h.snapshotFile(repo, commit), text); err != nil || h.mainCommit(repo) != "" {
		return err
	}
	return publish(filepath.Join(h.folder(repo), "refs", "main"), commit)
}

func publish(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return store.Explain(filepath.Dir(path), err)
	}
	draft, err := store.Create(path, true)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.WriteString(draft, text); err != nil {
		return err
	}
	return draft.Publish()
}
