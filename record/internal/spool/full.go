package spool

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// largestSealedInMemory is the default size of a journal, which its sealed form rarely reaches.
const largestSealedInMemory = 128 << 20

var errTooLarge = errors.New("the sealed form is too large")

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// withoutRoom is for a journal that has filled the disk, so that its sealed form
// has no room beside it. Left alone, it would stop the recording for good.
func (s *sealer) withoutRoom(j *journalFile, full error) error {
	if runtime.GOOS == "windows" { // which cannot rename or remove an open file
		return full
	}
	err := s.inPlace(j)
	if err == nil {
		return nil
	}
	keepSize := s.spool.config.KeepSize
	if keepSize == 0 || j.size <= keepSize || s.spool.isClosing() {
		return full
	}
	return s.discard(j)
}

// inPlace seals in memory, and writes the result over the journal, whose room nobody else can take meanwhile.
func (s *sealer) inPlace(j *journalFile) error {
	segment, err := s.findSealed(j.segment)
	if err != nil {
		return err
	}
	sealed := limitedBuffer(make([]byte, 0, min(j.size, largestSealedInMemory)))
	writer := tape.NewParquetWriter(&sealed, segment)
	exchanges := 0
	for x, err := range s.unsealed {
		if err == nil {
			err = writer.Write(x)
		}
		if err != nil {
			return err
		}
		exchanges++
	}
	if err := writer.Close(); err != nil {
		return err
	}
	if s.damaged || exists(s.path(segment)) {
		return errors.New("the journal must be kept")
	}
	if err := overwrite(j.file, sealed, s.path(segment)); err != nil {
		return err
	}
	s.spool.config.Logger.Warn("the disk is full, so a journal was sealed in its own place", "file", s.path(segment))
	s.spool.published(s.path(segment), exchanges)
	return nil
}

// overwrite replaces a journal's content and name. Its first bytes go last, so
// that a crash leaves a damaged journal, which readers and recovery report.
func overwrite(file *os.File, data []byte, path string) error {
	head := min(len(data), 512)
	if _, err := file.WriteAt(data[head:], int64(head)); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if _, err := file.WriteAt(data[:head], 0); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(data))); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	store.SyncFolder(filepath.Dir(path))
	return file.Sync()
}

// discard applies retention to a journal that alone is more than may be kept.
func (s *sealer) discard(j *journalFile) error {
	s.spool.abandoning.Lock()
	defer s.spool.abandoning.Unlock()
	held := contentsOf(s.unsealed)
	if err := os.Remove(j.file.Name()); err != nil {
		return err
	}
	s.spool.config.Logger.Warn("retention deleted a journal that had no room to be sealed", "journal", j.file.Name(), "lost_exchanges", held.traffic.exchanges)
	s.spool.noteDeleted(held, "retention deleted "+filepath.Base(j.file.Name())+", which had no room to be sealed")
	return nil
}

// A limitedBuffer does not grow beyond its capacity.
type limitedBuffer []byte

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if len(p) > cap(*b)-len(*b) {
		return 0, errTooLarge
	}
	*b = append(*b, p...)
	return len(p), nil
}
