package tokenizer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A hub is Hugging Face and its local cache, as the HF_* variables describe them.
type hub struct {
	cache     string // empty if there is no home folder
	endpoint  string
	token     string
	tokenPath string
	offline   bool
}

func newHub(getenv func(string) string) hub {
	userHome := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
	path := func(variable string) string {
		value := getenv(variable)
		if value == "~" || strings.HasPrefix(value, "~/") {
			return within(userHome, value[1:])
		}
		return value
	}
	isSet := func(variable string) bool {
		return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(getenv(variable)))
	}
	home := cmp.Or(path("HF_HOME"), within(cmp.Or(path("XDG_CACHE_HOME"), within(userHome, ".cache")), "huggingface"))
	h := hub{
		cache:    cmp.Or(path("HF_HUB_CACHE"), path("HUGGINGFACE_HUB_CACHE"), within(home, "hub")),
		endpoint: strings.TrimRight(cmp.Or(getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		offline:  isSet("HF_HUB_OFFLINE") || isSet("TRANSFORMERS_OFFLINE"),
	}
	if !isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		h.token = cmp.Or(getenv("HF_TOKEN"), getenv("HUGGING_FACE_HUB_TOKEN"))
		h.tokenPath = cmp.Or(path("HF_TOKEN_PATH"), within(home, "token"))
	}
	return h
}

// within joins paths, but an unknown folder does not become the working directory.
func within(folder, name string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, name)
}

// A repository is a Hugging Face name, NAME or ORG/NAME, that is safe in a path and in a URL.
type repository string

// parseRepository is the only way from a tape's model name to a file or a request.
func parseRepository(name string) (repository, bool) {
	// The cache writes the slash as "--", so a name with "--" could pose as another.
	if strings.Count(name, "/") > 1 || strings.Contains(name, "--") || strings.Contains(name, "..") || strings.HasSuffix(name, ".git") {
		return "", false
	}
	const word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || len(part) > 96 || strings.Trim(part, word+".-") != "" || strings.Trim(part, ".-") != part {
			return "", false
		}
	}
	return repository(name), true
}

func isCommit(text string) bool {
	return len(text) == 40 && strings.Trim(text, "0123456789abcdef") == ""
}

func (h hub) folder(repo repository) string {
	return filepath.Join(h.cache, "models--"+strings.ReplaceAll(string(repo), "/", "--"))
}

func (h hub) snapshotFile(repo repository, commit string) string {
	return filepath.Join(h.folder(repo), "snapshots", commit, fileName)
}

// mainCommit returns the revision that the cache holds as main, or "".
func (h hub) mainCommit(repo repository) string {
	if h.cache == "" {
		return ""
	}
	data, err := os.ReadFile(filepath.Join(h.folder(repo), "refs", "main"))
	if commit := strings.TrimSpace(string(data)); err == nil && isCommit(commit) {
		return commit
	}
	return ""
}

// cached loads a repository's tokenizer from the cache, or returns nil if it is not there.
// A model that was fetched at a pinned revision has no main, so other snapshots count too.
func (h hub) cached(repo repository) (*Tokenizer, error) {
	if h.cache == "" {
		return nil, nil
	}
	commits := []string{h.mainCommit(repo)}
	snapshots, _ := os.ReadDir(filepath.Join(h.folder(repo), "snapshots"))
	for _, snapshot := range snapshots {
		commits = append(commits, snapshot.Name())
	}
	for _, commit := range commits {
		path := h.snapshotFile(repo, commit)
		if _, err := os.Stat(path); err != nil {
			continue
		}
		t, err := Load(path)
		if err != nil {
			return nil, fmt.Errorf("the cached tokenizer of %s: %w", repo, err)
		}
		t.Name = string(repo)
		return t, nil
	}
	return nil, nil
}
