package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/input"
	"github.com/tokentape/tokentape/formats/tape"
	"github.com/tokentape/tokentape/record/internal/spool"
	"github.com/tokentape/tokentape/record/internal/tap"
)

// write puts data into dir, under the last element of path.
func write(t *testing.T, dir, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// targets returns the sorted targets in a folder, by the API or as the commands read it.
func targets(t *testing.T, dir string, asCommand bool) (found []string) {
	t.Helper()
	if asCommand {
		for entry, err := range input.Read(t.Context(), []string{dir}, input.Options{Notify: func(n input.Notice) { t.Error(n.Text) }}) {
			found = append(found, must(entry, err).Exchange.Request.Target)
		}
	} else {
		for _, x := range read(t, dir) {
			found = append(found, x.Request.Target)
		}
	}
	slices.Sort(found)
	return found
}

func TestIdleRecorderLeavesNoFilesAndABusyOneFew(t *testing.T) {
	idle := rig{}.open(t)
	idle.tape()
	equal(t, "files of an idle recorder", len(idle.files("*")), 0)

	r := rig{Options: Options{RollAge: 10 * time.Millisecond}}.serving(t, echo)
	r.post("/", "ask")
	eventually(t, "sealing by age", func() bool { return len(r.files("*.parquet")) == 1 && len(r.files("*")) == 1 })
	r.only()
	equal(t, "files", len(r.files("*")), 1)
}

func TestFolderBeingWrittenShowsEachExchangeOnce(t *testing.T) {
	dir := t.TempDir()
	options := Options{RollSize: 8 << 10, RollAge: 30 * time.Millisecond}
	rigs := []*rig{rig{Options: options, dir: dir}.serving(t, echo), rig{Options: options, dir: dir}.serving(t, echo)}
	long := rigs[0].converse("/long")
	eventually(t, "a journal", func() bool { return len(read(t, dir)) == 1 })

	const each = 25
	var done atomic.Int32
	var clients sync.WaitGroup
	for i, r := range rigs {
		clients.Go(func() {
			defer done.Add(1)
			for n := range each {
				straggler := r.converse(fmt.Sprint("/straggler/", i, "/", n))
				r.post(fmt.Sprint("/quick/", i, "/", n), "ask")
				time.Sleep(time.Duration(n%4) * 35 * time.Millisecond)
				straggler.end()
			}
		})
	}
	var before []string
	for round := 0; done.Load() < 2; round++ {
		long.say(fmt.Sprint(round, ";"))
		now := targets(t, dir, round%2 == 0)
		if len(slices.Compact(slices.Clone(now))) != len(now) || slices.ContainsFunc(before, func(target string) bool { return !slices.Contains(now, target) }) {
			t.Errorf("an exchange is doubled or missing:\n%v\nafter\n%v", now, before)
		}
		before = now
	}
	clients.Wait()
	long.end()
	eventually(t, "all to be sealed", func() bool { return len(rigs[0].files("*.journal")) == 0 })

	exchanges := read(t, dir)
	equal(t, "exchanges", len(exchanges), 4*each+1)
	x := exchanges[slices.IndexFunc(exchanges, func(x *tape.Exchange) bool { return x.Request.Target == "/long" })]
	equal(t, "the long stream", fmt.Sprintf("%s %s %d", x.Body(), x.End.Outcome, len(x.Losses)), long.said+" complete 0")
}

func TestLongExchangeIsContinuedInPartsAndReadsBackWhole(t *testing.T) {
	for name, adjust := range map[string]func(*spool.Config, *tap.Config){
		"by size": func(_ *spool.Config, c *tap.Config) { c.PartSize = 20 },
		"by age":  func(_ *spool.Config, c *tap.Config) { c.PartAge = 20 * time.Millisecond },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig{adjust: adjust}.serving(t, echo)
			c := r.converse("/")
			eventually(t, "three parts", func() bool {
				c.say("more;")
				return len(r.files("*.parquet")) >= 3
			})
			c.end()
			x := r.only()
			equal(t, "whole", fmt.Sprintf("%s %s %s %d", x.RequestBody(), x.Body(), x.End.Outcome, len(x.Losses)), c.said+" "+c.said+" complete 0")
			files := r.files("*.parquet")
			equal(t, "the last part repeats the head", read(t, files[len(files)-1])[0].Response.Status, 200)
		})
	}
}

// Every set of files that a crash can leave, from the stages of one carry-over.
func TestCrashAtAnyStageOfSealingNeitherLosesNorDoubles(t *testing.T) {
	type file struct {
		name string
		data []byte
	}
	r := rig{Options: Options{RollSize: 50_000, RollAge: 300 * time.Millisecond}}.serving(t, echo)
	one := func(pattern string) (f file) {
		eventually(t, pattern, func() bool { return len(r.files(pattern)) == 1 })
		f.name = r.files(pattern)[0]
		f.data = must(os.ReadFile(f.name))
		return f
	}
	r.recorder.tap.Begin(newRequest("/long"), "/long", "", nil)
	kept := must(os.Open(one("*1.journal").name))
	defer kept.Close()
	recordStream(r.recorder, newRequest("/"), make([]byte, 50_000), 1)
	sealed := one("*1.parquet")
	eventually(t, "the carry-over", func() bool { return len(r.files("*1.journal")) == 0 })
	var buffer bytes.Buffer
	must(buffer.ReadFrom(kept))
	early, late := file{kept.Name(), buffer.Bytes()}, one("*_late.journal")
	_ = r.recorder.Close(t.Context())
	sealedLate := one("*_late.parquet")
	draft := file{"." + filepath.Base(sealed.name) + ".123.draft", sealed.data[:100]}

	for i, files := range [][]file{
		{early}, {early, draft}, {early, sealed}, {early, sealed, {late.name, late.data[:10]}}, {early, sealed, late},
		{sealed, late}, {sealed, late, sealedLate}, {early, sealed, sealedLate},
	} {
		dir := t.TempDir()
		for _, f := range files {
			write(t, dir, f.name, f.data)
		}
		equal(t, fmt.Sprint("stage ", i, " as read"), fmt.Sprint(targets(t, dir, false), targets(t, dir, true)), "[/ /long] [/ /long]")
		next := rig{dir: dir}.open(t)
		next.tape()
		equal(t, fmt.Sprint("stage ", i, " recovered"), fmt.Sprint(targets(t, dir, false)), "[/ /long]")
		equal(t, fmt.Sprint("stage ", i, " files"), len(next.files("*")), len(next.files("*.parquet")))
	}
}

func TestDamagedJournalIsCountedAndKept(t *testing.T) {
	r := rig{}.serving(t, echo)
	for _, body := range []string{"first", "second", "third"} {
		r.post("/", body)
	}
	eventually(t, "the journal", func() bool { s := r.recorder.Stats(); return s.Open == 0 && s.Buffered == 0 })
	path, dir := r.files("*.journal")[0], t.TempDir()
	damaged := must(os.ReadFile(path))
	damaged[bytes.LastIndex(damaged, []byte("second"))] ^= 1
	write(t, dir, path, damaged)

	next := rig{dir: dir}.open(t)
	var got []string
	for _, x := range next.tape() {
		got = append(got, fmt.Sprintf("%s/%s/%d", x.RequestBody(), x.Body(), len(x.Losses)))
	}
	slices.Sort(got)
	equal(t, "recovered", strings.Join(got, " "), "//1 first/first/0 second//1 third/third/0")
	original := next.files("_damaged/*.journal")[0]
	equal(t, "the original is intact", bytes.Equal(must(os.ReadFile(original)), damaged), true)
	reported := false
	for _, err := range tape.Read(original) {
		reported = reported || errors.Is(err, tape.ErrDamaged)
	}
	equal(t, "reading it reports the damage", reported, true)
}

func TestRetentionDeletesOnlyOldSealedFilesOfOurs(t *testing.T) {
	for name, options := range map[string]Options{"size": {KeepSize: 1}, "age": {KeepAge: time.Hour}} {
		t.Run(name, func(t *testing.T) {
			r := rig{Options: Options{RollSize: 1}}.serving(t, echo)
			r.post("/old", "")
			r.post("/new", "")
			r.tape()
			old := r.files("*.parquet")[0]
			strangers := []string{"mine.parquet", "20200101T000000Z-abc-0001.parquet", "notes.txt"}
			for _, name := range strangers {
				write(t, r.dir, name, must(os.ReadFile(old)))
			}
			for _, name := range append([]string{filepath.Base(old)}, strangers...) {
				_ = os.Chtimes(filepath.Join(r.dir, name), time.Time{}, time.Now().Add(-2*time.Hour))
			}
			_ = rig{Options: options, dir: r.dir}.open(t).recorder.Close(t.Context())
			left := r.files("*")
			equal(t, "files left", len(left), len(strangers)+1)
			equal(t, "the old file is left", slices.Contains(left, old), false)
		})
	}
}
