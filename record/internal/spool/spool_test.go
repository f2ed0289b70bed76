package spool

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

func openSpool(t *testing.T, config Config) *Spool {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted or renamed")
	}
	config.Dir = filepath.Join(t.TempDir(), "tapes")
	config.MaxMemory = 1 << 20
	config.RollSize = 1 << 20
	config.RollAge = time.Hour
	config.Logger = slog.New(slog.DiscardHandler)
	s, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	return s
}

// A stream writes the records of one exchange.
type stream struct {
	segment *Segment
	id      []byte
	seq     int64
}

func (x *stream) next(kind journal.Kind, data string) journal.Record {
	x.seq++
	return journal.Record{Kind: kind, Exchange: x.id, Seq: x.seq - 1, Data: []byte(data)}
}

func begin(s *Spool, body string) *stream {
	x := new(stream)
	x.id, _ = s.NewID()
	x.segment = s.Begin(x.next(journal.Request, "{}"))
	x.segment.Chunk(x.next(journal.Chunk, body))
	return x
}

func (x *stream) end(body string) {
	x.segment.Chunk(x.next(journal.Chunk, body))
	x.segment.Note(x.next(journal.End, `{"outcome":"complete"}`))
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitWritten(t *testing.T, s *Spool) {
	t.Helper()
	await(t, "the journal", func() bool { return s.Stats().Buffered == 0 })
}

// checkBodies requires the folder to hold whole exchanges with these bodies, and no others.
func checkBodies(t *testing.T, s *Spool, want ...string) {
	t.Helper()
	var got []string
	for x, err := range tape.Read(s.config.Dir) {
		if err != nil || x.End.Outcome != tape.Complete || len(x.Losses) > 0 {
			t.Fatalf("%+v, %v", x, err)
		}
		got = append(got, string(x.Body()))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the folder has %.50q, want %.50q", got, want)
	}
}

func TestRecordingGoesOnWhenTheJournalIsTakenAway(t *testing.T) {
	for name, takeAway := range map[string]func(dir string) error{
		"folder deleted": os.RemoveAll,
		"folder moved":   func(dir string) error { return os.Rename(dir, dir+".old") },
		"journal deleted": func(dir string) error {
			journals, _ := filepath.Glob(filepath.Join(dir, "*.journal"))
			return os.Remove(journals[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := openSpool(t, Config{})
			begin(s, "before").end("")
			across := begin(s, "across, ")
			awaitWritten(t, s)
			if err := takeAway(s.config.Dir); err != nil {
				t.Fatal(err)
			}
			across.end("and whole")
			begin(s, "after").end("")
			awaitWritten(t, s)
			checkBodies(t, s, "across, and whole", "after") // as a crash would leave it
			if err := s.Close(t.Context()); err != nil || s.Stats().DiskErrors != 1 {
				t.Errorf("%v, %+v", err, s.Stats())
			}
			checkBodies(t, s, "across, and whole", "after")
		})
	}
}

func TestDeletedExchangesDoNotComeBack(t *testing.T) {
	for _, idles := range []bool{false, true} {
		s := openSpool(t, Config{})
		begin(s, "deleted").end("")
		awaitWritten(t, s)
		_ = os.RemoveAll(s.config.Dir)
		if idles {
			await(t, "the deletion to be noticed", func() bool { return s.Stats().DiskErrors == 1 })
		}
		if err := s.Close(t.Context()); err != nil || exists(s.config.Dir) {
			t.Errorf("error %v, or the folder is back", err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func noRoomForDrafts(io.Writer) io.Writer { return fullDisk{} }

func TestJournalThatFilledTheDiskIsSealedInItsOwnPlace(t *testing.T) {
	s := openSpool(t, Config{DraftDisk: noRoomForDrafts})
	var bodies []string
	for i := range 5 {
		bodies = append(bodies, fmt.Sprint(i, strings.Repeat("word ", 10_000)))
		begin(s, bodies[i]).end("")
	}
	if err := s.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	checkBodies(t, s, bodies...)
	files, _ := os.ReadDir(s.config.Dir)
	if len(files) != 1 || filepath.Ext(files[0].Name()) != journal.SealedExtension {
		t.Errorf("the folder has %v", files)
	}
}

func TestJournalThatCannotShrinkIsKeptUnlessRetentionSaysOtherwise(t *testing.T) {
	noise := make([]byte, 50_000)
	_, _ = rand.Read(noise)
	for keepSize, wantLost := range map[int64]int64{0: 0, 1e6: 0, 20_000: 1} {
		s := openSpool(t, Config{DraftDisk: noRoomForDrafts, KeepSize: keepSize})
		x := begin(s, string(noise))
		x.end("")
		x.segment.roll()
		await(t, "the seal to fail", func() bool { return s.Stats().DiskErrors+s.Stats().LostExchanges > 0 })
		_ = s.Close(t.Context()) // it tells of the journal that is left
		var kept, lost int64
		for x, err := range tape.Read(s.config.Dir) {
			switch {
			case err != nil:
				t.Fatal(err)
			case x.OnlyLoss():
				lost += *x.Losses[0].Exchanges
			case bytes.Equal(x.Body(), noise):
				kept++
			}
		}
		if lost != wantLost || kept+lost != 1 || s.Stats().LostExchanges != lost {
			t.Errorf("keeping %d bytes: %d kept and %d lost; %+v", keepSize, kept, lost, s.Stats())
		}
	}
}
