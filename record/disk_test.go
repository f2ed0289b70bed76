package record

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// A disk can be filled and stalled, and knows what a power loss would leave.
type disk struct {
	full    atomic.Bool
	stalled sync.RWMutex
	synced  atomic.Pointer[[]byte]
}

func (d *disk) install(config *spool.Config, _ *tap.Config) {
	config.RetryFor = time.Millisecond
	config.Disk = func(file *os.File) spool.Disk { return diskFile{d, file} }
}

type diskFile struct {
	*disk
	file *os.File
}

func (f diskFile) WriteAt(p []byte, at int64) (int, error) {
	f.stalled.RLock()
	defer f.stalled.RUnlock()
	if f.full.Load() {
		n, _ := f.file.WriteAt(p[:len(p)/2], at)
		return n, syscall.ENOSPC
	}
	return f.file.WriteAt(p, at)
}

func (f diskFile) Sync() error {
	data, err := os.ReadFile(f.file.Name())
	f.synced.Store(&data)
	return err
}

// account adds up a tape: what is on it, and what it says is missing.
func account(exchanges []*tape.Exchange) (count, bytes, lostCount, lostBytes int64) {
	for _, x := range exchanges {
		if !x.OnlyLoss() {
			count++
		}
		bytes += int64(len(x.RequestBody()) + len(x.Body()))
		for _, loss := range x.Losses {
			lostBytes += *loss.Bytes
			if loss.Exchanges != nil {
				lostCount += *loss.Exchanges
			}
		}
	}
	return count, bytes, lostCount, lostBytes
}

func TestTrafficOutlivesTheDiskAndEveryLossIsOnTheTape(t *testing.T) {
	const memory, requests = 64 << 10, 100
	for name, trouble := range map[string]func(d *disk, r *rig) (mend func()){
		"stalled": func(d *disk, _ *rig) func() {
			d.stalled.Lock()
			return d.stalled.Unlock
		},
		"full": func(d *disk, r *rig) func() {
			d.full.Store(true)
			return func() {
				eventually(t, "the journal to be given up", func() bool { return r.recorder.Stats().DiskErrors > 0 })
				d.full.Store(false)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			var d disk
			r := rig{Options: Options{MaxMemory: memory}, adjust: d.install}.serving(t, echo)
			across := r.converse("/across")
			eventually(t, "the journal", func() bool { return r.recorder.Stats().Buffered == 0 })

			mend := trouble(&d, r)
			body := strings.Repeat("x", 10_000)
			for range requests {
				equal(t, "reply", r.post("/during", body), body)
				across.say(body)
				if buffered := r.recorder.Stats().Buffered; buffered > 2*memory {
					t.Errorf("%d bytes are buffered", buffered)
				}
			}
			across.end()
			mend()
			eventually(t, "the backlog to go", func() bool { return r.recorder.Stats().Buffered == 0 })
			r.post("/after", body)

			exchanges := r.tape()
			count, size, lostCount, lostBytes := account(exchanges)
			equal(t, "exchanges recorded or lost", count+lostCount, requests+2)
			equal(t, "bytes recorded or lost", size+lostBytes, int64(2*((requests+1)*len(body)+len(across.said))))
			stats := r.recorder.Stats()
			equal(t, "stats", [4]int64{stats.Exchanges, stats.Bytes, stats.LostExchanges, stats.LostBytes}, [4]int64{count, size, lostCount, lostBytes})
			equal(t, "something was lost", lostBytes > 0, true)
			resumed := false
			for _, x := range exchanges {
				resumed = resumed || x.Request.Target == "/after" && string(x.Body()) == body
				if x.Request.Target == "/across" && len(x.Losses) == 0 && x.End.Outcome == tape.Complete {
					t.Error("an exchange with a gap looks whole")
				}
			}
			equal(t, "recording resumed", resumed, true)
		})
	}
}

func TestDiskThatIsBrieflyFullCostsNothing(t *testing.T) {
	var d disk
	var log lockedBuffer
	r := rig{Options: Options{Logger: log.logger()}, adjust: func(s *spool.Config, c *tap.Config) {
		d.install(s, c)
		s.RetryFor = time.Hour
	}}.serving(t, echo)
	d.full.Store(true)
	r.post("/", "kept")
	eventually(t, "the failure to be logged", func() bool { return strings.Contains(log.String(), syscall.ENOSPC.Error()) })
	d.full.Store(false)
	eventually(t, "the backlog to go", func() bool { return r.recorder.Stats().Buffered == 0 })
	equal(t, "body", string(r.only().Body()), "kept")
}

func TestCloseDoesNotWaitForeverOnAStalledDisk(t *testing.T) {
	var d disk
	r := rig{adjust: d.install}.serving(t, echo)
	d.stalled.Lock()
	defer d.stalled.Unlock()
	r.post("/", "ask")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := r.recorder.Close(ctx); err == nil || !strings.Contains(err.Error(), "unwritten") {
		t.Errorf("Close: %v", err)
	}
	equal(t, "reply after Close", r.post("/", "ask"), "ask")
}

func TestOpenExchangeIsSyncedAndSurvivesAPowerLoss(t *testing.T) {
	var d disk
	r := rig{adjust: d.install}.serving(t, echo)
	c := r.converse("/")
	defer c.end()
	eventually(t, "both directions to be synced", func() bool {
		return d.synced.Load() != nil && bytes.Count(*d.synced.Load(), []byte(c.said)) == 2
	})
	equal(t, "open while live", read(t, r.dir)[0].Open, true)

	dir := t.TempDir()
	write(t, dir, r.files("*.journal")[0], append(*d.synced.Load(), make([]byte, 4096)...))
	x := rig{dir: dir}.open(t).only()
	equal(t, "recovered", fmt.Sprintf("%s %s", x.Body(), x.End.Outcome), "hello; interrupted")
}
