// Package spool keeps a recorder's folder: it buffers records, appends them to
// journals, seals those as Parquet, recovers orphans, and uploads and deletes files.
//
// Nothing that traffic calls waits for the disk. When the buffer is full,
// records are refused and counted.
//
// An exchange belongs to the segment that was current when it began. A segment
// that has rolled takes no new exchanges, and is sealed once its own have ended.
// If some go on for long, they are carried over to its late segment.
package spool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
)

// Config is complete: the caller fills in defaults.
type Config struct {
	Dir       string
	MaxMemory int64
	RollSize  int64
	RollAge   time.Duration
	KeepSize  int64
	KeepAge   time.Duration
	// Outbox is nil unless files are uploaded.
	Outbox         *Uploader
	DeleteUploaded bool
	// RetryFor is how long failed writes are tried again before their journal is given up.
	RetryFor time.Duration
	Logger   *slog.Logger
	// Disk, if set, stands between the spool and each journal, and DraftDisk between it and each file being sealed.
	Disk      func(*os.File) Disk
	DraftDisk func(io.Writer) io.Writer
}

// A Disk is what a journal is written through.
type Disk interface {
	io.WriterAt
	Sync() error
}

// Stats count from the start, except for Buffered.
type Stats struct {
	Exchanges, Bytes         int64
	LostExchanges, LostBytes int64
	Buffered                 int64
	Sealed, DiskErrors       int64
}

// A Spool is safe for concurrent use.
type Spool struct {
	config Config
	ids    *ids
	blocks sync.Pool
	// segments counts the names that have been given.
	segments atomic.Int64
	// abandoning is held while a file that was not uploaded is deleted and counted.
	abandoning sync.Mutex
	// sealing is held while a journal is sealed, which takes a core and much memory.
	sealing sync.Mutex

	closing, finished chan struct{}
	workers           sync.WaitGroup

	mu      sync.Mutex
	current *Segment
	closed  bool
	stats   Stats
	// unreported is what has been lost and is not yet on a tape.
	unreported tally
	// closeErr is the first failure of the last writing and sealing.
	closeErr error
}

// Open prepares the folder and starts to recover what earlier recorders left in it.
func Open(config Config) (*Spool, error) {
	if err := checkWritable(config.Dir); err != nil {
		return nil, fmt.Errorf("cannot record into %w", store.Explain(config.Dir, err))
	}
	s := &Spool{config: config, ids: newIDs(), closing: make(chan struct{}), finished: make(chan struct{})}
	s.workers.Go(s.maintain)
	s.workers.Go(s.watchLosses)
	return s, nil
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		// A full disk must not keep the proxy from starting.
		if errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) {
			return err
		}
		return nil
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Recorder returns the random id of this spool.
func (s *Spool) Recorder() string { return s.ids.recorder }

// NewID returns the id and the start of an exchange that begins now.
func (s *Spool) NewID() (id []byte, start time.Time) { return s.ids.next() }

// Stats returns the counts so far.
func (s *Spool) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Begin records the head of an exchange and returns the segment for the rest,
// which must come to an end record. If there is no room it counts the exchange
// as lost and returns nil.
func (s *Spool) Begin(head journal.Record) *Segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.hasRoom(head) {
		s.lose(tally{exchanges: 1})
		return nil
	}
	s.stats.Exchanges++
	return s.admit(head, tally{exchanges: 1})
}

// Continue is [Spool.Begin] for the next part of an exchange, which never
// shares a segment with the previous part.
func (s *Spool) Continue(previous *Segment, head journal.Record) *Segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || previous.abandoned {
		return nil
	}
	previous.retire()
	return s.admit(head, tally{})
}

func (s *Spool) admit(head journal.Record, traffic tally) *Segment {
	segment := s.currentSegment()
	segment.open++
	segment.push(head, traffic)
	return segment
}

func (s *Spool) currentSegment() *Segment {
	if s.current == nil {
		s.current = newSegment(s, s.nextSegmentName())
		s.workers.Go(s.current.run)
	}
	return s.current
}

func (s *Spool) nextSegmentName() string {
	return journal.SegmentName(time.Now(), s.ids.recorder, int(s.segments.Add(1)))
}

func (s *Spool) hasRoom(r journal.Record) bool {
	return s.stats.Buffered+int64(len(r.Data)) <= s.config.MaxMemory
}

// Close seals everything. Every exchange must have ended. The error says what
// did not reach a sealed file.
func (s *Spool) Close(ctx context.Context) error {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		s.finishCurrent()
		close(s.closing)
		go s.finish()
	}
	s.mu.Unlock()
	select {
	case <-s.finished:
	case <-ctx.Done():
		return fmt.Errorf("gave up waiting for the disk with %d bytes unwritten; journals in %s are readable, and the next start seals them",
			s.Stats().Buffered, s.config.Dir)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closeErr
}

func (s *Spool) finishCurrent() {
	s.reportLosses()
	if s.current != nil {
		s.current.retire()
	}
}

func (s *Spool) finish() {
	defer close(s.finished)
	s.finishAbandoning()
	s.workers.Wait()
	// A journal that was given up just now leaves losses, which a new file may yet take.
	s.mu.Lock()
	s.finishCurrent()
	s.mu.Unlock()
	s.workers.Wait()
	if s.Stats().DiskErrors > 0 {
		s.recoverOrphans() // a journal that could not be sealed earlier gets a last try
	}
}

// diskError counts a failure. One that comes while closing is Close's result.
func (s *Spool) diskError(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.DiskErrors++
	if s.closed && s.closeErr == nil {
		s.closeErr = err
	}
}

func (s *Spool) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}
