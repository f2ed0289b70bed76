package bucket

import (
	"cmp"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// A fakeStore answers in place of the network, and keeps the last request.
type fakeStore struct {
	status int
	body   string
	last   *http.Request
}

func (s *fakeStore) Do(r *http.Request) (*http.Response, error) {
	s.last = r
	return &http.Response{StatusCode: cmp.Or(s.status, http.StatusOK), Header: http.Header{}, Body: io.NopCloser(strings.NewReader(s.body))}, nil
}

func useStaticSettings(t *testing.T, addressing string) {
	t.Helper()
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_ENDPOINT_URL_S3": "http://localhost:1",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		addressingVariable: addressing,
	} {
		t.Setenv(name, value)
	}
}

func writerTo(t *testing.T, store *fakeStore, addressing string) *Writer {
	t.Helper()
	useStaticSettings(t, addressing)
	w, err := NewWriter(t.Context(), "s3://tapes/run")
	if err != nil {
		t.Fatal(err)
	}
	options := w.client.Options()
	options.HTTPClient = store
	w.client = client{s3.New(options)}
	return w
}

func TestAcceptEncodingIsSentButNotSigned(t *testing.T) {
	var store fakeStore
	if err := writerTo(t, &store, "").Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	signature := store.last.Header.Get("Authorization")
	if !strings.Contains(signature, "SignedHeaders=") || strings.Contains(signature, "accept-encoding") {
		t.Errorf("Authorization: %s", signature)
	}
	if got := store.last.Header.Get("Accept-Encoding"); got != "identity" {
		t.Errorf("Accept-Encoding: %q", got)
	}
}

func TestAddressingStyle(t *testing.T) {
	for style, want := range map[string]string{"": "localhost:1/tapes/run/", "path": "localhost:1/tapes/run/", "Virtual": "tapes.localhost:1/run/"} {
		var store fakeStore
		if err := writerTo(t, &store, style).Prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := store.last.URL.Host + store.last.URL.Path; !strings.HasPrefix(got, want) {
			t.Errorf("%q: the request went to %s, want %s", style, got, want)
		}
	}
	useStaticSettings(t, "dns")
	if _, err := NewWriter(t.Context(), "s3://tapes"); err == nil || !strings.Contains(err.Error(), "virtual") {
		t.Errorf("an unknown style gave %v", err)
	}
}

func TestRefusalsNameTheirRemedy(t *testing.T) {
	for code, want := range map[string]string{
		"SecondLevelDomainForbidden": "TOKENTAPE_S3_ADDRESSING=virtual",
		"PathStyleDomainForbidden":   "TOKENTAPE_S3_ADDRESSING=virtual",
		"AccessDenied":               "s3:PutObject",
		"NoSuchBucket":               `no bucket named "tapes"`,
	} {
		store := fakeStore{status: http.StatusForbidden, body: "<Error><Code>" + code + "</Code></Error>"}
		if err := writerTo(t, &store, "").Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v", code, err)
		}
	}
}

func TestKeysInAPathAreRefusedAndNotRepeated(t *testing.T) {
	if _, err := parse("s3://id:hunter2@tapes/run"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("error = %v", err)
	}
}

func TestDatedFolderIsSkippedOnlyOutsideItsSlack(t *testing.T) {
	sealed := time.Date(2026, 3, 4, 5, 30, 0, 0, time.UTC)
	p, dated := periodOf("run/" + hourFolder(sealed) + "a.parquet")
	if !dated || p.root != "run/" {
		t.Fatalf("period = %+v", p)
	}
	if p.endsBefore(sealed.Add(35*time.Minute)) || !p.endsBefore(sealed.Add(45*time.Minute)) {
		t.Error("the folder should end ten minutes after its hour")
	}
	if p.beginsAfter(sealed.Add(-2*time.Hour)) || !p.beginsAfter(sealed.Add(-3*time.Hour)) {
		t.Error("the folder should begin two hours before its hour")
	}
}
