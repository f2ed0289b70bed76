package spool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// damagedFolder keeps journals that could not be read whole. Readers pass over it.
const damagedFolder = "_damaged"

// sealEarlyUnless seals the exchanges that have ended, if others keep the
// segment waiting long after it has rolled.
func (seg *Segment) sealEarlyUnless(written <-chan struct{}) {
	s := seg.spool
	<-seg.retired
	select {
	case <-written:
		return
	case <-time.After(min(s.config.RollAge, longestSealDelay)):
	}
	s.sealing.Lock()
	defer s.sealing.Unlock()
	seg.file.replacing.Lock()
	defer seg.file.replacing.Unlock()
	file, size := seg.file.snapshot()
	if size == 0 || seg.file.isDeleted() {
		return
	}
	seal := sealer{spool: s, journal: file, size: size, live: true, sealed: map[string]bool{}}
	err := seal.into(seg.file.segment)
	if err == nil && len(seal.sealed) > 0 && !seal.damaged && runtime.GOOS != "windows" { // which cannot remove an open file
		err = seg.file.carryOver(seal.sealed)
	}
	if err != nil {
		s.sealFailed(file.Name(), err)
	}
}

// sealAndRemove turns a finished journal into Parquet. A crash at any point
// leaves files from which doing it again gives the same result.
func (s *Spool) sealAndRemove(j *journalFile) {
	if j.file == nil {
		return
	}
	s.sealing.Lock()
	defer s.sealing.Unlock()
	seal := sealer{spool: s, journal: j.file, size: j.size, sealed: map[string]bool{}}
	err := seal.remainder(j.segment)
	// Keeping the lock to the last stops another recorder from starting over.
	if runtime.GOOS == "windows" {
		_ = j.file.Close()
	} else {
		defer j.file.Close()
	}
	switch {
	case isDiskFull(err):
		err = seal.withoutRoom(j, err)
	case err != nil:
	case seal.damaged:
		err = s.setAside(j.file.Name())
	default:
		err = os.Remove(j.file.Name())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.sealFailed(j.file.Name(), err)
	}
	s.enforceRetention()
}

func (s *Spool) sealFailed(path string, err error) {
	s.config.Logger.Error("cannot seal a journal yet; it is kept, and can be read as it is", "journal", path, "error", err)
	s.diskError(fmt.Errorf("%s is readable but could not be sealed: %w", path, err))
}

func (s *Spool) setAside(path string) error {
	kept := filepath.Join(s.config.Dir, damagedFolder, filepath.Base(path))
	s.config.Logger.Warn("a journal was damaged; its intact records are sealed and the original is kept", "original", kept)
	return errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.Rename(path, kept))
}

// published is called once for each sealed file, when it has its name.
func (s *Spool) published(path string, exchanges int) {
	s.mu.Lock()
	s.stats.Sealed++
	s.mu.Unlock()
	s.config.Logger.Debug("sealed", "file", path, "exchanges", exchanges)
	if s.config.Outbox != nil {
		s.config.Outbox.Sealed()
	}
}

// A sealer copies a journal's exchanges to Parquet.
type sealer struct {
	spool   *Spool
	journal io.ReaderAt
	size    int64
	// live leaves out the exchanges that have not ended.
	live bool

	// sealed holds the exchanges that are in the segment's files.
	sealed  map[string]bool
	damaged bool
}

func (s *sealer) path(segment string) string {
	return filepath.Join(s.spool.config.Dir, segment+journal.SealedExtension)
}

// remainder seals what is not in the segment's files yet. Sealed files never
// change, so if the segment has one, the rest goes to its late segment.
func (s *sealer) remainder(segment string) error {
	name, err := s.findSealed(segment)
	if err != nil {
		return err
	}
	return s.into(name)
}

// findSealed notes what is in the segment's files, and returns the name for the next.
func (s *sealer) findSealed(segment string) (next string, err error) {
	for _, name := range []string{segment, journal.Late(segment)} {
		if !exists(s.path(name)) {
			return name, nil
		}
		for x, err := range tape.Read(s.path(name)) {
			if err != nil {
				return "", err
			}
			s.sealed[x.ID] = true
		}
	}
	return journal.Late(segment), nil
}

// unsealed yields the exchanges that are to be sealed.
func (s *sealer) unsealed(yield func(*tape.Exchange, error) bool) {
	for x, err := range tape.ReadJournal(s.journal, s.size, s.live) {
		switch {
		case errors.Is(err, tape.ErrDamaged):
			s.damaged = true
		case err == nil && (x.Open || s.sealed[x.ID]):
		case !yield(x, err):
			return
		}
	}
}

// into publishes a file, unless there is nothing to put in it.
func (s *sealer) into(segment string) error {
	var file *sealedFile
	var written []string
	for x, err := range s.unsealed {
		if err != nil {
			return err
		}
		if file == nil {
			file, err = s.create(segment)
			if err != nil {
				return err
			}
			defer file.draft.Discard()
		}
		if err := file.writer.Write(x); err != nil {
			return err
		}
		written = append(written, x.ID)
	}
	if file == nil {
		return nil
	}
	if err := file.publish(); err != nil {
		return err
	}
	for _, id := range written {
		s.sealed[id] = true
	}
	s.spool.published(s.path(segment), len(written))
	return nil
}

type sealedFile struct {
	draft  *store.Draft
	buffer *bufio.Writer
	writer *tape.Writer
}

func (s *sealer) create(segment string) (*sealedFile, error) {
	path := s.path(segment)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	draft, err := store.Create(path, false)
	if err != nil {
		return nil, err
	}
	var disk io.Writer = draft
	if s.spool.config.DraftDisk != nil {
		disk = s.spool.config.DraftDisk(draft)
	}
	buffer := bufio.NewWriterSize(disk, blockSize)
	return &sealedFile{draft: draft, buffer: buffer, writer: tape.NewParquetWriter(buffer, segment)}, nil
}

func (f *sealedFile) publish() error {
	if err := f.writer.Close(); err != nil {
		return err
	}
	if err := f.buffer.Flush(); err != nil {
		return err
	}
	return f.draft.Publish()
}

// isDraftOf reports whether name is an unfinished sealed file of the segment or its late one.
func isDraftOf(name, segment string) bool {
	return strings.HasPrefix(name, "."+segment+journal.SealedExtension+".") ||
		strings.HasPrefix(name, "."+journal.Late(segment)+journal.SealedExtension+".")
}
