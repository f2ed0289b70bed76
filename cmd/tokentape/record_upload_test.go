//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

func startUploading(t *testing.T, dir string, more ...string) *clitest.Server {
	upstream := startUpstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reply") })
	recorder := clitest.Start(t, recordArgs(upstream, dir, append(more, "--upload", "s3://tapes/fleet")...)...)
	recorder.URL = recorder.Await(`Recording (http://\S+) `)[1] // the store's address may come first, in an error
	return recorder
}

func sealedIn(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	return files
}

// leaveSealed puts a file in the folder as an earlier recorder would have.
func leaveSealed(t *testing.T, dir string, sealed time.Time, starts ...time.Time) (name string) {
	segment := starts[0].Format("20060102T150405Z") + "-earlier-0001"
	path := filepath.Join(dir, segment+".parquet")
	if err := os.WriteFile(path, noisyTape(t, segment, 10, starts...), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, sealed, sealed); err != nil {
		t.Fatal(err)
	}
	return filepath.Base(path)
}

func TestUploadsOutliveAnOutageAndARestart(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	// The store keeps what it is sent, but never says so.
	s.serveWith(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".parquet") {
			s.s3.ServeHTTP(w, r)
			return
		}
		s.s3.ServeHTTP(httptest.NewRecorder(), r)
		refuse(http.StatusForbidden, "AccessDenied")(w, r)
	})
	recorder := startUploading(t, dir, "--roll-age", "20ms", "--delete-uploaded")
	for files := 1; files <= 2; files++ {
		clitest.Contains(t, ask(recorder.URL, "hi"), "200 reply")
		clitest.Eventually(t, "a sealed file", func() bool { return len(sealedIn(dir)) == files })
	}
	got := recorder.Stop(os.Interrupt)
	clitest.Contains(t, got.Stderr, "cannot upload yet", "allowed s3:PutObject", "for the next start to upload: 2 files")
	if got.Status != 3 || len(sealedIn(dir)) != 2 {
		t.Fatalf("exit status %d, and %q on disk", got.Status, sealedIn(dir))
	}

	recorder = startUploading(t, dir, "--delete-uploaded")
	recorder.Await("cannot upload yet")
	s.serveWith(nil)
	recorder.Await("uploading again")
	ask(recorder.URL, "hi")
	got = recorder.Stop(os.Interrupt)
	clitest.Contains(t, got.Stderr, "Uploaded 3 files to s3://tapes/fleet", "tokentape analyze s3://tapes/fleet")
	if got.Status != 0 || len(sealedIn(dir)) != 0 || len(s.tapeKeys()) != 3 || len(listedIDs(t, "s3://tapes/fleet")) != 3 {
		t.Errorf("exit status %d, %q on disk and %q in the bucket", got.Status, sealedIn(dir), s.tapeKeys())
	}
}

func TestAStalledStoreDoesNotHoldUpTraffic(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	release := make(chan struct{})
	s.serveWith(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			s.s3.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	})
	recorder := startUploading(t, dir, "--roll-age", "20ms")
	for files := 1; files <= 3; files++ {
		clitest.Contains(t, ask(recorder.URL, "hi"), "200 reply")
		clitest.Eventually(t, "a sealed file", func() bool { return len(sealedIn(dir)) == files })
	}
	close(release)
	clitest.Eventually(t, "the uploads", func() bool { return len(s.tapeKeys()) == 3 })
}

func TestAFileIsUploadedOnceAndKeptUnlessAsked(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	name := leaveSealed(t, dir, inMarch(2, 0, 5), inMarch(1, 23, 55))
	for _, want := range []string{"Uploaded 1 file ", "Uploaded 0 files "} {
		clitest.Contains(t, startUploading(t, dir).Stop(os.Interrupt).Stderr, want)
	}
	if !slices.Equal(s.tapeKeys(), []string{"fleet/date=2026-03-02/hour=00/" + name}) || len(listedIDs(t, dir)) != 1 {
		t.Errorf("%q in the bucket and %q on disk", s.tapeKeys(), sealedIn(dir))
	}
}

func TestRetentionCountsWhatItDeletesBeforeItsUpload(t *testing.T) {
	type summary struct{ Lost, Unknown int }
	inBucket := func() summary {
		return clitest.Decode[summary](t, clitest.OK(t, "analyze", "s3://tapes/fleet", "--format", "json"))[0]
	}
	s, dir := startFakeStore(t), t.TempDir()
	lastWeek := time.Now().AddDate(0, 0, -7).UTC()

	leaveSealed(t, dir, lastWeek, lastWeek)
	recorder := startUploading(t, dir, "--keep-age", "1h")
	clitest.Eventually(t, "retention", func() bool { return len(sealedIn(dir)) == 0 })
	recorder.Stop(os.Interrupt)
	if inBucket() != (summary{Unknown: 1}) {
		t.Errorf("an old backlog had no chance: %+v", inBucket())
	}

	s.serveWith(refuse(http.StatusForbidden, "AccessDenied"))
	leaveSealed(t, dir, lastWeek, lastWeek.Add(-time.Minute), lastWeek.Add(-time.Second))
	recorder = startUploading(t, dir, "--keep-age", "1h")
	recorder.Await("retention deleted a file that was not uploaded.*lost_exchanges=2")
	s.serveWith(nil)
	recorder.Stop(os.Interrupt)
	if inBucket() != (summary{Lost: 2, Unknown: 1}) {
		t.Errorf("after an outage the bucket has %+v", inBucket())
	}
}

func TestTimeFiltersSkipFoldersButNoExchange(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	wanted := []string{
		leaveSealed(t, dir, inMarch(10, 23, 20), inMarch(10, 23, 10)),
		leaveSealed(t, dir, inMarch(11, 1, 5), inMarch(10, 23, 40)),  // a long stream
		leaveSealed(t, dir, inMarch(20, 9, 30), inMarch(10, 23, 50)), // a journal recovered days after a crash
	}
	for _, sealed := range []time.Time{inMarch(1, 23, 30), inMarch(10, 20, 0), inMarch(11, 7, 0), inMarch(15, 23, 0), inMarch(20, 9, 40)} {
		leaveSealed(t, dir, sealed, sealed.Add(-time.Minute))
	}
	startUploading(t, dir).Stop(os.Interrupt)
	span := []string{"--since", "2026-03-10T23:00Z", "--until", "2026-03-11T00:00Z"}
	want := listedIDs(t, append(span, dir)...)

	for _, path := range []string{"s3://tapes/fleet", "s3://tapes"} {
		if got := listedIDs(t, append(span, path)...); len(got) != 3 || !slices.Equal(got, want) {
			t.Errorf("%s: read %q, want %q", path, got, want)
		}
		for _, r := range s.takeRequests(http.MethodGet) {
			listed, opened := r.URL.Query().Get("prefix"), filepath.Base(r.URL.Path)
			if strings.Contains(listed, "03-01") || strings.Contains(listed, "03-15") || listed == "" && opened != "tapes" && !slices.Contains(wanted, opened) {
				t.Errorf("%s: asked for %s", path, r.URL)
			}
		}
	}
	if got := listedIDs(t, "s3://tapes/fleet", "--until", "2026-01-01T00:00Z"); len(got) != 0 {
		t.Errorf("read %q from before the first folder", got)
	}
	if got := listedIDs(t, "s3://tapes/fleet", "--since", "2026-04-01T00:00Z"); len(got) != 0 {
		t.Errorf("read %q from after the last folder", got)
	}

	// As in a bucket that other means have filled.
	if _, err := s.objects.DeleteMulti("tapes", "fleet/_late/README", "fleet/_late/date=2026-03-20/hour=09/"+wanted[2]); err != nil {
		t.Fatal(err)
	}
	if got := listedIDs(t, append(span, "s3://tapes/fleet")...); !slices.Equal(got, want) {
		t.Errorf("without the index: read %q, want %q", got, want)
	}
}

func TestAnExchangeIsFoundInABucketByItsID(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	lastWeek := time.Now().AddDate(0, 0, -7).UTC()
	old := leaveSealed(t, dir, lastWeek, lastWeek)
	recorder := startUploading(t, dir)
	ask(recorder.URL, "hi")
	recorder.Stop(os.Interrupt)
	id := listedIDs(t, dir, "--since", "1h")[0]
	clitest.Contains(t, clitest.OK(t, "show", "s3://tapes/fleet", id), id)
	for _, r := range s.takeRequests(http.MethodGet) {
		if strings.HasSuffix(r.URL.Path, old) {
			t.Errorf("asked for %s", r.URL)
		}
	}
}
