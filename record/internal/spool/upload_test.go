package spool

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const first, second = "20260101T000000Z-abc-0001.parquet", "20260101T000000Z-abc-0002.parquet"

// A fakeStore stands in for S3, and notes the sealed files that are put in it.
type fakeStore struct {
	mu      sync.Mutex
	refuses bool
	puts    []string
}

func startStore(t *testing.T, refuses bool) *fakeStore {
	s := &fakeStore{refuses: refuses}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ENDPOINT_URL_S3": server.URL, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "us-east-1", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	return s
}

func (s *fakeStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refuses {
		w.WriteHeader(http.StatusForbidden)
	} else if strings.HasSuffix(r.URL.Path, ".parquet") && len(body) > 0 {
		s.puts = append(s.puts, string(body))
	}
}

// folderWith returns a folder of files that each hold their own name.
func folderWith(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func newUploader(t *testing.T, dir, url string) *Uploader {
	u, err := NewUploader(dir, url, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func runOnce(t *testing.T, u *Uploader) {
	u.Start(func() {})
	u.Close(t.Context())
}

func TestSealedFilesGoOldestFirstAndOnceToEachDestination(t *testing.T) {
	s := startStore(t, false)
	dir := folderWith(t, second, first, "mine.parquet")
	for _, url := range []string{"s3://bucket/a", "s3://bucket/a", "s3://bucket/b"} {
		runOnce(t, newUploader(t, dir, url))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if want := []string{first, second, first, second}; !slices.Equal(s.puts, want) {
		t.Errorf("uploaded %q, want %q", s.puts, want)
	}
}

func TestARefusedFileWaitsAndIsAbandonedOnlyAfterATry(t *testing.T) {
	startStore(t, true)
	dir := folderWith(t, first)
	path := filepath.Join(dir, first)
	u := newUploader(t, dir, "s3://bucket/a")
	if removed, _ := u.Abandon(path); removed {
		t.Fatal("abandoned before any try")
	}
	runOnce(t, u)
	if stats := u.Stats(); stats.Waiting != 1 || stats.Errors == 0 || u.Uploaded(path) {
		t.Errorf("%+v", stats)
	}
	if removed, err := u.Abandon(path); !removed {
		t.Errorf("not abandoned: %v", err)
	}
}
