//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

// A fakeStore has the bucket "tapes", notes what it is asked, and can be made to misbehave.
type fakeStore struct {
	t       *testing.T
	objects *s3mem.Backend
	s3      http.Handler

	mu       sync.Mutex
	asked    []*http.Request
	override http.HandlerFunc
}

func startFakeStore(t *testing.T) *fakeStore {
	s := &fakeStore{t: t, objects: s3mem.New()}
	s.s3 = gofakes3.New(s.objects).Server()
	if err := s.objects.CreateBucket("tapes"); err != nil {
		t.Fatal(err)
	}
	clitest.UseStore(t, startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.Clone(r.Context()))
		serve := s.override
		s.mu.Unlock()
		if serve == nil {
			serve = s.s3.ServeHTTP
		}
		serve(w, r)
	}))
	return s
}

func (s *fakeStore) serveWith(override http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.override = override
}

func refuse(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

// takeRequests returns those of one method since it was last called.
func (s *fakeStore) takeRequests(method string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked
	s.asked = nil
	return slices.DeleteFunc(asked, func(r *http.Request) bool { return r.Method != method })
}

func (s *fakeStore) takeRanges() (requests int, size int) {
	for _, r := range s.takeRequests(http.MethodGet) {
		var first, last int
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			requests, size = requests+1, size+last-first+1
		}
	}
	return requests, size
}

func (s *fakeStore) put(key string, content []byte) {
	if _, err := s.objects.PutObject("tapes", key, map[string]string{}, bytes.NewReader(content), int64(len(content)), nil); err != nil {
		s.t.Fatal(err)
	}
}

// tapeKeys leaves out the index of late files.
func (s *fakeStore) tapeKeys() (keys []string) {
	list, err := s.objects.ListBucket("tapes", &gofakes3.Prefix{}, gofakes3.ListBucketPage{})
	if err != nil {
		s.t.Fatal(err)
	}
	for _, object := range list.Contents {
		if !strings.Contains(object.Key, "_late/") {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// noisyTape has an exchange for each start, named after it, with a body that does not compress.
func noisyTape(t *testing.T, segment string, bodySize int, starts ...time.Time) []byte {
	var file bytes.Buffer
	writer, noise := tape.NewParquetWriter(&file, segment), rand.NewChaCha8([32]byte{})
	for _, start := range starts {
		body := make([]byte, bodySize)
		_, _ = noise.Read(body)
		if err := writer.Write(&tape.Exchange{
			ID: start.Format(time.RFC3339), Start: start, Request: tape.Request{Method: "GET", Target: "/noise"}, Response: tape.Response{Status: 200},
			Chunks: []tape.Chunk{{Offset: tape.At(time.Millisecond), Data: body}}, End: tape.End{Offset: tape.At(time.Second), Outcome: tape.Complete},
		}); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func inMarch(day, hour, minute int) time.Time {
	return time.Date(2026, time.March, day, hour, minute, 0, 0, time.UTC)
}

func listedIDs(t *testing.T, args ...string) (ids []string) {
	t.Helper()
	for _, row := range clitest.Decode[struct{ Exchange string }](t, clitest.OK(t, append([]string{"requests", "--format", "jsonl"}, args...)...)) {
		ids = append(ids, row.Exchange)
	}
	return ids
}

func TestABucketReadsAsAFolderDoes(t *testing.T) {
	s, dir := startFakeStore(t), t.TempDir()
	add := func(name string, content []byte) {
		s.put("run1/"+name, content)
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	add("a b+c%20.parquet", []byte(clitest.OK(t, "convert", clitest.Fixture("metrics/run.jsonl"), "--to", "parquet")))
	add("text.jsonl", []byte(clitest.OK(t, "convert", clitest.Fixture("servers/ollama-chat-stream.jsonl"), "--to", "jsonl")))
	add("_SUCCESS", nil)
	s.put("run10/other.parquet", noisyTape(t, "", 1, inMarch(1, 0, 0)))

	live := t.TempDir()
	recorder := clitest.Start(t, recordArgs(startUpstream(t, func(http.ResponseWriter, *http.Request) {}), live)...)
	ask(recorder.URL, "hi")
	clitest.Eventually(t, "the journal", func() bool { return len(recorded(t, live)) == 1 && !recorded(t, live)[0].Open })
	journals, _ := filepath.Glob(filepath.Join(live, "*.journal"))
	journal, err := os.ReadFile(journals[0])
	if err != nil {
		t.Fatal(err)
	}
	add(filepath.Base(journals[0]), journal)

	for _, paths := range [][2]string{{dir, "s3://tapes/run1"}, {dir + "/a b+c%20.parquet", "s3://tapes/run1/a b+c%20.parquet"}} {
		if diff := cmp.Diff(clitest.OK(t, "convert", paths[0], "--to", "jsonl"), clitest.OK(t, "convert", paths[1], "--to", "jsonl")); diff != "" {
			t.Errorf("%s differs from its local copy:\n%s", paths[1], diff)
		}
	}
	s.put("run1/cut.parquet", noisyTape(t, "", 1<<20, inMarch(1, 0, 0))[:1<<19])
	got := clitest.Run(t, "analyze", "s3://tapes/run1/", "--since", "2000-01-01T00:00Z")
	clitest.Contains(t, got.Stderr, "skipped s3://tapes/run1/cut.parquet", "footer")
	if got.Status != 3 {
		t.Errorf("exit status %d with a damaged object", got.Status)
	}
}

func TestEveryReadingCommandTakesABucket(t *testing.T) {
	const segment = "20260301T000000Z-abc-0001"
	s, dir := startFakeStore(t), t.TempDir()
	run := clitest.Fixture("metrics/run.jsonl")
	s.put("run/tape.parquet", []byte(clitest.OK(t, "convert", run, "--to", "parquet")))
	s.put("table/0.parquet", []byte(clitest.OK(t, "requests", run, "--format", "parquet")))
	s.put("fleet/date=2026-03-01/hour=00/"+segment+".parquet", noisyTape(t, segment, 1, inMarch(1, 0, 0)))

	if got, want := clitest.OK(t, "analyze", "s3://tapes/table", "--format", "json"), clitest.OK(t, "analyze", run, "--format", "json"); got != want {
		t.Errorf("the table gives\n%s\nand the tape\n%s", got, want)
	}
	if got, want := clitest.Run(t, "check", "s3://tapes/run"), clitest.Run(t, "check", run); got.Status != want.Status {
		t.Errorf("check gives %+v, and on the local tape %+v", got, want)
	}
	clitest.OK(t, "compare", "s3://tapes/run", "s3://tapes/table")
	clitest.OK(t, "replay", "s3://tapes/run", "--", "true")
	clitest.OK(t, "scrub", "s3://tapes/run", "-o", dir+"/scrubbed.parquet")
	if got, want := listedIDs(t, dir+"/scrubbed.parquet"), listedIDs(t, run); len(got) != len(want) {
		t.Errorf("scrub kept %d of %d requests", len(got), len(want))
	}
	// The copy keeps its segment, so that beside the original it counts once.
	clitest.OK(t, "convert", "s3://tapes/fleet", "-o", dir+"/copy/")
	if ids := listedIDs(t, dir+"/copy/date=2026-03-01", "s3://tapes/fleet"); len(ids) != 1 {
		t.Errorf("the bucket and its copy hold %q", ids)
	}
}

func TestListingsArePaged(t *testing.T) {
	s := startFakeStore(t)
	for i := range 2100 {
		s.put(fmt.Sprintf("_filler/%04d", i), nil)
	}
	s.put("last.parquet", noisyTape(t, "", 1, inMarch(1, 0, 0)))
	if ids := listedIDs(t, "s3://tapes"); len(ids) != 1 {
		t.Errorf("read %q from the third page", ids)
	}
}

func TestReadsAreFewAndSkipRowGroups(t *testing.T) {
	s := startFakeStore(t)
	const groups, perGroup = 3, 4096
	var starts []time.Time
	for i := range groups * perGroup {
		starts = append(starts, inMarch(1, 0, i))
	}
	file := noisyTape(t, "", 1000, starts...)
	s.put("big.parquet", file)
	middle := starts[perGroup+7].Format(time.RFC3339)
	for _, test := range []struct {
		args                   []string
		rows, requests, atMost int
	}{
		{nil, len(starts), 2, len(file)},
		{[]string{"--since", middle, "--until", starts[perGroup+9].Format(time.RFC3339)}, 2, 3, len(file) * 4 / 10},
		{[]string{"--since", "2027-01-01T00:00Z"}, 0, 2, 200_000},
	} {
		rows := len(listedIDs(t, append(test.args, "s3://tapes/big.parquet")...))
		if requests, size := s.takeRanges(); rows != test.rows || requests != test.requests || size > test.atMost {
			t.Errorf("%v: %d rows from %d requests for %d bytes; want %+v", test.args, rows, requests, size, test)
		}
	}
}

func TestBucketTroubleGetsAClearMessage(t *testing.T) {
	s := startFakeStore(t)
	expect := func(path, want string) {
		t.Helper()
		got := clitest.Run(t, "analyze", path)
		clitest.Contains(t, got.Stderr, want)
		if got.Status != 2 || strings.Count(got.Stderr, "\n") != 1 || strings.Contains(got.Stderr, "PLANTED") {
			t.Errorf("%s: exit status %d and:\n%s", path, got.Status, got.Stderr)
		}
	}
	expect("s3://tapes/nothing", "s3://tapes/nothing: the bucket exists, but has nothing under this prefix")
	expect("s3://absent/x", `no bucket named "absent"`)
	expect("s3:///x", "not of the form s3://bucket/prefix")
	expect("s3://me:PLANTED@tapes/x", "cannot hold keys")
	clitest.Contains(t, clitest.Run(t, "analyze", clitest.Fixture("metrics/run.jsonl"), "-o", "s3://tapes/x").Stderr, "local files only")
	s.serveWith(refuse(http.StatusMovedPermanently, "PermanentRedirect"))
	expect("s3://tapes/x", "set AWS_REGION to eu-north-1")
	s.serveWith(refuse(http.StatusForbidden, "AccessDenied"))
	expect("s3://tapes/x", "allowed s3:ListBucket")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	expect("s3://tapes/x", "found no keys for the store; set AWS_ACCESS_KEY_ID")
}

func TestAFailingStoreIsNotTakenForDamage(t *testing.T) {
	s := startFakeStore(t)
	s.put("a.parquet", noisyTape(t, "", 1, inMarch(1, 0, 0)))
	s.put("b.parquet", noisyTape(t, "", 1<<20, inMarch(2, 0, 0)))
	// The row group is fetched apart from the head and the footer, after the file has opened.
	breakRowGroup := func(times int) {
		var mu sync.Mutex
		s.serveWith(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if !strings.HasPrefix(r.Header.Get("Range"), "bytes=64-") || times == 0 {
				s.s3.ServeHTTP(w, r)
				return
			}
			times--
			whole := httptest.NewRecorder()
			s.s3.ServeHTTP(whole, r)
			w.Header().Set("Content-Range", whole.Header().Get("Content-Range"))
			w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Next(100))
		})
	}
	breakRowGroup(2)
	if ids := listedIDs(t, "s3://tapes", "--since", "2026-01-01T00:00Z"); len(ids) != 2 {
		t.Errorf("read %q after two broken bodies", ids)
	}
	breakRowGroup(100)
	got := clitest.Run(t, "analyze", "s3://tapes", "--since", "2026-01-01T00:00Z")
	clitest.Contains(t, got.Stderr, "s3://tapes/b.parquet: no proper answer from")
	if got.Status != 2 || got.Stdout != "" {
		t.Errorf("exit status %d and:\n%s", got.Status, got.Stdout)
	}
}

func TestShardsDivideTheFiles(t *testing.T) {
	dir := t.TempDir()
	for i := range 12 {
		segment := fmt.Sprintf("20260301T000000Z-recorder%d-%04d", i/3, i)
		for _, folder := range []string{"first", "copy"} {
			path := filepath.Join(dir, folder, segment+".parquet")
			_ = os.Mkdir(filepath.Dir(path), 0o700)
			if err := os.WriteFile(path, noisyTape(t, segment, 1, inMarch(1, i/3, i)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	for by, keepsRecorders := range map[string]bool{"recorder": true, "file": false} {
		var all []string
		whole, largest := true, 0
		for i := range 5 {
			ids := listedIDs(t, dir, "--shard", fmt.Sprint(i, "/5"), "--shard-by", by)
			all, whole, largest = append(all, ids...), whole && len(ids)%3 == 0, max(largest, len(ids))
		}
		slices.Sort(all)
		if !slices.Equal(all, listedIDs(t, dir)) || whole != keepsRecorders || largest == 12 {
			t.Errorf("by %s: at most %d in a shard, whole recorders %v, in all %q", by, largest, whole, all)
		}
	}
	clitest.Contains(t, clitest.Run(t, "requests", dir, "--shard", "4/4").Stderr, "0/4, 1/4, 2/4 and 3/4")
}
