//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
	"github.com/tokentape/tokentape/formats/tape"
)

var (
	kills     = flag.Int("kills", 4, "how many times TestRecordSurvivesKills kills the recorder")
	crashCost = flag.Duration("crash-cost", time.Second, "how recent the traffic must be that a kill may cost; 100ms on an idle machine")
	streams   = flag.Int("streams", 5000, "how many streams TestRecordCarriesManyStreams opens at once")
)

// inShell prepares tokentape to run after a line of shell.
func inShell(t *testing.T, line string, args []string) *exec.Cmd {
	cmd := clitest.Command(t)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", line + `; exec "$0" "$@"`, clitest.Binary()}, args...)
	return cmd
}

// event is the n'th piece of the stream at a path.
func event(path string, n int) string {
	return fmt.Sprintf("data: {\"path\":%q,\"n\":%d,\"padding\":%q}\n\n", path, n, strings.Repeat("x", 200))
}

func events(path string, count int) string {
	var all strings.Builder
	for n := range count {
		all.WriteString(event(path, n))
	}
	return all.String()
}

// A receipt is what a client got, and when.
type receipt struct {
	path  string
	sizes []int // so far, from the head on
	times []time.Time
	ended time.Time
}

func receive(client *http.Client, url, path string) (*receipt, error) {
	r := &receipt{path: path}
	response, err := client.Post(url+path, "text/plain", strings.NewReader(path))
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	buffer := make([]byte, 4096)
	for size, n := 0, 0; ; n, err = response.Body.Read(buffer) {
		size += n
		r.sizes, r.times = append(r.sizes, size), append(r.times, time.Now())
		if err == io.EOF { //nolint:errorlint // readers return it bare
			r.ended = time.Now()
			return r, nil
		} else if err != nil {
			return r, err
		}
	}
}

// load keeps streams of many lengths going until the proxy dies or ctx ends.
func load(ctx context.Context, url string, round int) (receipts []*receipt) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	client := &http.Client{Transport: new(http.Transport)}
	for c := range 12 {
		clients.Go(func() {
			for n, err := 0, error(nil); err == nil && ctx.Err() == nil; n++ {
				var r *receipt
				r, err = receive(client, url, fmt.Sprintf("/%d/%d/%d/%d", round, c, n, 1+c*c))
				mu.Lock()
				receipts = append(receipts, r)
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return receipts
}

func streamLength(path string) int {
	count, _ := strconv.Atoi(filepath.Base(path))
	return count
}

func steadyStream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	for n := range streamLength(r.URL.Path) {
		io.WriteString(w, event(r.URL.Path, n))
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(4 * time.Millisecond)
	}
}

// checkReceipts holds a folder against what clients received until a kill, and
// returns the age at the kill of the oldest traffic that is missing.
func checkReceipts(t *testing.T, onTape map[string]*tape.Exchange, receipts []*receipt, killed time.Time) (cost time.Duration) {
	t.Helper()
	for _, r := range receipts {
		x, size := onTape[r.path], -1
		if x != nil {
			sent := events(r.path, streamLength(r.path))
			complete := x.End.Outcome == tape.Complete && string(x.Body()) == sent && string(x.RequestBody()) == r.path
			if len(x.Losses) > 0 || !complete && (x.End.Outcome != tape.Interrupted || !strings.HasPrefix(sent, string(x.Body()))) {
				t.Fatalf("%s is wrong on the tape: %+v, %v, %d bytes", r.path, x.End, x.Losses, len(x.Body()))
			}
			size = len(x.Body())
			if !complete && !r.ended.IsZero() {
				cost = max(cost, killed.Sub(r.ended))
			}
		}
		for i, received := range r.sizes {
			if received > size {
				cost = max(cost, killed.Sub(r.times[i]))
			}
		}
	}
	return cost
}

func byTarget(t *testing.T, dir string) map[string]*tape.Exchange {
	t.Helper()
	found := map[string]*tape.Exchange{}
	for _, x := range recorded(t, dir) {
		if found[x.Request.Target] != nil {
			t.Fatalf("%s is on the tape twice", x.Request.Target)
		}
		found[x.Request.Target] = x
	}
	return found
}

func TestRecordSurvivesKills(t *testing.T) {
	const killsPerFolder = 4
	upstream := startUpstream(t, steadyStream)
	random := rand.New(rand.NewPCG(1, 2))
	var worst time.Duration
	var whileSealing, tooCostly, exchanges int
	for first := 0; first < *kills; first += killsPerFolder {
		dir := t.TempDir()
		args := recordArgs(upstream, dir, "--roll-size", "64KiB", "--roll-age", "100ms")
		var survivors map[string]*tape.Exchange
		for round := first; round < min(first+killsPerFolder, *kills); round++ {
			recorder := clitest.Start(t, args...)
			receipts := make(chan []*receipt)
			go func() { receipts <- load(t.Context(), recorder.URL, round) }()
			// The first of a folder outlasts the cost; some others fall into the recovery at the start.
			wait := time.Duration(random.Int64N(int64(500*time.Millisecond))) >> (4 * (round % killsPerFolder / 3))
			if round == first {
				wait += *crashCost
			}
			time.Sleep(wait)
			for deadline := time.Now().Add(time.Second); round%2 == 1 && !isSealing(dir) && time.Now().Before(deadline); {
				runtime.Gosched()
			}
			killed := time.Now()
			recorder.Stop(os.Kill)
			if isSealing(dir) {
				whileSealing++
			}
			onTape := byTarget(t, dir)
			cost := checkReceipts(t, onTape, <-receipts, killed)
			worst = max(worst, cost)
			if cost > *crashCost {
				tooCostly++
			}
			checkSurvivors(t, survivors, onTape)
			survivors = onTape
		}
		clitest.Eventually(t, "recovery", func() bool {
			clitest.Start(t, args...).Stop(syscall.SIGTERM)
			return !hasUnsealed(dir)
		})
		recovered := byTarget(t, dir)
		checkSurvivors(t, survivors, recovered)
		if len(recovered) != len(survivors) {
			t.Errorf("%d exchanges became %d", len(survivors), len(recovered))
		}
		exchanges += len(recovered)
		_ = os.RemoveAll(dir) // a long run would fill the disk
	}
	t.Logf("%d kills, %d while sealing; %d exchanges; the oldest traffic lost was %v old", *kills, whileSealing, exchanges, worst)
	if worst > *crashCost || exchanges == 0 {
		t.Errorf("%d kills cost more than %v", tooCostly, *crashCost)
	}
}

func checkSurvivors(t *testing.T, before, after map[string]*tape.Exchange) {
	t.Helper()
	for target, x := range before {
		if y := after[target]; y == nil || len(y.Chunks) != len(x.Chunks) || y.End.Outcome != x.End.Outcome {
			t.Fatalf("recovery lost or changed %s", target)
		}
	}
}

func isSealing(dir string) bool {
	drafts, _ := filepath.Glob(filepath.Join(dir, ".*.draft"))
	return len(drafts) > 0
}

// hasUnsealed overlooks empty journals, which are only cleared away when they are old.
func hasUnsealed(dir string) bool {
	journals, _ := filepath.Glob(filepath.Join(dir, "*.journal"))
	for _, journal := range journals {
		if info, err := os.Stat(journal); err == nil && info.Size() > 0 {
			return true
		}
	}
	return isSealing(dir)
}

func metric(t *testing.T, admin, name string) float64 {
	t.Helper()
	match := regexp.MustCompile(`\n` + name + ` (\S+)\n`).FindStringSubmatch(ask(admin+"/metrics", ""))
	if match == nil {
		t.Fatalf("no metric %s", name)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}

func TestRecordCarriesManyStreams(t *testing.T) {
	const length = 10
	count := *streams
	if testing.Short() {
		count /= 20
	}
	var opened atomic.Int64
	allOpen := make(chan struct{})
	upstream := startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for n := range length {
			io.WriteString(w, event(r.URL.Path, n))
			_ = http.NewResponseController(w).Flush()
			if n == 0 {
				if opened.Add(1) == int64(count) {
					close(allOpen)
				}
				select {
				case <-allOpen:
				case <-r.Context().Done():
				}
			}
		}
	})
	dir := t.TempDir()
	recorder := clitest.Start(t, recordArgs(upstream, dir, "--admin", "127.0.0.1:0", "--roll-size", "2MB")...)
	admin := recorder.Await(`Health at (\S+)/healthz`)[1]
	goroutines, heap := metric(t, admin, "go_goroutines"), metric(t, admin, "go_memstats_heap_alloc_bytes")

	var clients sync.WaitGroup
	for i := range count {
		clients.Go(func() {
			path := fmt.Sprint("/", i)
			if reply := ask(recorder.URL+path, path, "Connection", "close"); reply != "200 "+events(path, length) {
				t.Errorf("%s: %.200s", path, reply)
				recorder.Stop(os.Kill)
			}
		})
	}
	clients.Wait()
	clitest.Eventually(t, "goroutines to end", func() bool { return metric(t, admin, "go_goroutines") < goroutines+10 })
	clitest.Eventually(t, "memory to be freed", func() bool { return metric(t, admin, "go_memstats_heap_alloc_bytes") < heap+32<<20 })
	if got := recorder.Stop(syscall.SIGTERM); got.Status != 0 { // as it is after a data race
		t.Errorf("exit status %d\n%s", got.Status, got.Stderr)
	}

	onTape := byTarget(t, dir)
	for target, x := range onTape {
		if string(x.RequestBody()) != target || string(x.Body()) != events(target, length) || x.End.Outcome != tape.Complete {
			t.Fatalf("%s is wrong on the tape: %+v", target, x.End)
		}
	}
	peak := recorder.Cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	t.Logf("%d streams, at most %d MiB", len(onTape), peak>>20)
	if len(onTape) != count || peak > 1<<30 && !clitest.UnderRaceDetector() {
		t.Errorf("want %d streams in under 1 GiB", count)
	}
}

func TestRecordPassesTrafficWhenFilesCannotGrow(t *testing.T) {
	upstream := startUpstream(t, func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, events(r.URL.Path, streamLength(r.URL.Path)))
	})
	dir := t.TempDir()
	recorder := clitest.StartCommand(t, inShell(t, "ulimit -f 128", recordArgs(upstream, dir)))
	ask(recorder.URL+"/before/1", "hi")
	clitest.Eventually(t, "the journal", func() bool { return len(recorded(t, dir)) == 1 })
	if reply := ask(recorder.URL+"/during/2000", "hi"); reply != "200 "+events("/during/2000", 2000) {
		t.Errorf("%.200s", reply)
	}
	recorder.Await("cannot write the journal")
	ask(recorder.URL+"/after/1", "hi")
	got := recorder.Stop(os.Interrupt)
	if onTape := byTarget(t, dir); onTape["/before/1"] == nil || onTape["/after/1"] == nil || onTape[""] == nil || !onTape[""].OnlyLoss() {
		t.Errorf("%v\n%s", onTape, got.Stderr)
	}
	clitest.Contains(t, got.Stderr, "The tape lacks ")
}
