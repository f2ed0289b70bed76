//go:build peers

package peers

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

func TestPeerFleet(t *testing.T) {
	if !isolated(t) {
		return
	}
	store := startSeaweed(t)
	t.Run("each exchange is in the bucket once", func(t *testing.T) { uploadThroughTrouble(t, store) })
	t.Run("mistakes get clear messages", checkStoreMessages)
	t.Run("Spark agrees with one process", func(t *testing.T) { checkSparkJob(t, store) })
	t.Run("Spark runs the SQL recipes", func(t *testing.T) { checkRecipes(t, "Spark", sparkSQL) })
}

// A member is a recorder and its clients.
type member struct {
	dir      string
	recorder *clitest.Server
	stopLoad func()

	mu       sync.Mutex
	answered []string // the targets of the requests that got their whole reply
	failures int
}

func (m *member) start(t *testing.T, upstream string, counter *atomic.Int64) {
	m.recorder = clitest.Start(t, "record", "--upstream", upstream, "--listen", "127.0.0.1:0", "--out", m.dir,
		"--roll-age", "500ms", "--upload", "s3://tapes/fleet", "--delete-uploaded", "--verbose")
	url := m.recorder.Await(`Recording (http://\S+) `)[1]
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	m.stopLoad = func() { cancel(); clients.Wait() }
	for range 4 {
		clients.Go(func() {
			for ctx.Err() == nil {
				m.chat(url, fmt.Sprint("/v1/chat/completions?n=", counter.Add(1)))
			}
		})
	}
}

func (m *member) chat(url, target string) {
	err := askChat(url + target)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.failures++
	} else {
		m.answered = append(m.answered, target)
	}
}

// crash kills the recorder under load. A crash may cost its last 100 ms, so
// what must reach the bucket is from now on whatever reached the disk.
func (m *member) crash(t *testing.T) {
	m.recorder.Stop(os.Kill)
	m.stopLoad()
	onDisk := map[string]bool{}
	for x, err := range tape.Read(m.dir) {
		if err == nil && x.Request.Target != "" {
			onDisk[x.Request.Target] = true
		}
	}
	last := len(m.answered)
	for last > 0 && !onDisk[m.answered[last-1]] {
		last--
	}
	// The four clients' replies do not reach the journal in just the order in which they end.
	m.answered, m.failures = m.answered[:max(0, last-4)], 0
	if len(onDisk) == 0 {
		t.Fatal("the crash left no backlog")
	}
	for target := range onDisk {
		m.answered = append(m.answered, target)
	}
}

func (m *member) backlog() int {
	files, _ := filepath.Glob(filepath.Join(m.dir, "*.parquet"))
	return len(files)
}

func uploadThroughTrouble(t *testing.T, store *seaweed) {
	upstream := httptest.NewServer(http.HandlerFunc(variedChat))
	defer upstream.Close()
	var counter atomic.Int64
	fleet := []*member{{dir: t.TempDir()}, {dir: t.TempDir()}, {dir: t.TempDir()}}
	for _, m := range fleet {
		m.start(t, upstream.URL, &counter)
	}
	for _, m := range fleet {
		m.recorder.Await(`(?s)(uploaded.*){3}`)
	}
	store.kill()
	for _, m := range fleet {
		m.recorder.Await("cannot upload yet")
		clitest.Eventually(t, "a backlog", func() bool { return m.backlog() >= 3 })
	}
	fleet[0].crash(t)
	fleet[0].start(t, upstream.URL, &counter)
	fleet[0].recorder.Await("cannot upload yet")
	store.start()
	for _, m := range fleet {
		m.recorder.Await("uploading again")
		m.stopLoad()
		got := m.recorder.Stop(os.Interrupt)
		if left, _ := filepath.Glob(filepath.Join(m.dir, "2*")); got.Status != 0 || m.failures > 0 || len(left) > 0 {
			t.Errorf("exit status %d, %d requests failed, and %q stayed on disk:\n%s", got.Status, m.failures, left, got.Stderr)
		}
	}
	checkEachOnce(t, store, fleet)
}

// checkEachOnce counts with DuckDB, since tokentape would hide a doubled file.
func checkEachOnce(t *testing.T, store *seaweed, fleet []*member) {
	copies := map[string]int{}
	dir := store.download(t, "fleet/")
	for target := range strings.FieldsSeq(duckDB(t, `SELECT target FROM '%s/date=*/hour=*/*.parquet' WHERE kind = 'request'`, dir)) {
		copies[target]++
		if copies[target] > 1 {
			t.Errorf("%s is in the bucket again", target)
		}
	}
	for _, m := range fleet {
		for _, target := range m.answered {
			if copies[target] == 0 {
				t.Errorf("%s is not in the bucket", target)
			}
		}
	}
	direct, copied := clitest.OK(t, "analyze", "s3://tapes/fleet", "--format", "json"), clitest.OK(t, "analyze", dir, "--format", "json")
	if total := clitest.Decode[struct{ Requests struct{ Total int } }](t, direct)[0].Requests.Total; direct != copied || total != len(copies) {
		t.Errorf("of %d exchanges, the bucket gives\n%s\nand its copy\n%s", len(copies), direct, copied)
	}
	files, _ := filepath.Glob(dir + "/date=*/hour=*/*")
	t.Logf("%d exchanges in %d files", len(copies), len(files))
}

func checkStoreMessages(t *testing.T) {
	for _, test := range []struct{ variable, path, want string }{
		{"AWS_ACCESS_KEY_ID=wrong", "s3://tapes/fleet", "does not know the access key; check AWS_ACCESS_KEY_ID"},
		{"AWS_SECRET_ACCESS_KEY=wrong", "s3://tapes/fleet", "refused the secret key; check AWS_SECRET_ACCESS_KEY"},
		{"AWS_REGION=us-east-1", "s3://absent/fleet", `has no bucket named "absent"`},
		{"AWS_REGION=us-east-1", "s3://tapes/flee", "has nothing under this prefix"},
	} {
		cmd := clitest.Command(t, "analyze", test.path)
		cmd.Env = append(cmd.Env, test.variable)
		got := clitest.Finish(t, cmd)
		clitest.Contains(t, got.Stderr, test.path+": ", test.want)
		if got.Status != 2 || strings.Count(got.Stderr, "\n") != 1 {
			t.Errorf("exit status %d and:\n%s", got.Status, got.Stderr)
		}
		t.Log(got.Stderr)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	clitest.Start(t, "record", "--upstream", "http://127.0.0.1:8333", "--listen", "127.0.0.1:0", "--out", t.TempDir(), "--upload", "s3://tapes/fleet").
		Await("cannot upload yet.*refused the secret key")
}
