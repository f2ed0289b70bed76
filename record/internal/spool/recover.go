package spool

import (
	"os"
	"path/filepath"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
)

// maintain recovers and expires files at the start and then now and again:
// a recorder that shares the folder may die, and a failed seal may now succeed.
func (s *Spool) maintain() {
	const longestPause = 30 * time.Second
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		s.recoverOrphans()
		s.enforceRetention()
		select {
		case <-s.closing:
			return
		case <-time.After(pause):
		}
	}
}

func (s *Spool) recoverOrphans() {
	entries, _ := os.ReadDir(s.config.Dir) // writing reports a folder that is in trouble
	for _, entry := range entries {
		segment, ok := journal.SegmentOf(entry.Name(), journal.Extension)
		if !ok {
			continue
		}
		orphan := s.claim(segment)
		if orphan == nil {
			continue
		}
		for _, other := range entries {
			if isDraftOf(other.Name(), segment) {
				_ = os.Remove(filepath.Join(s.config.Dir, other.Name()))
			}
		}
		if late := journal.Late(segment); late != segment {
			_ = os.Remove(s.journalPath(late)) // a carry-over that was never committed
		}
		s.config.Logger.Info("recovering a journal that was left unsealed", "journal", orphan.file.Name())
		s.sealAndRemove(orphan)
	}
}

func (s *Spool) journalPath(segment string) string {
	return filepath.Join(s.config.Dir, segment+journal.Extension)
}

// claim locks a journal that nobody holds, or returns nil.
func (s *Spool) claim(segment string) *journalFile {
	if early := journal.Early(segment); early != segment && exists(s.journalPath(early)) {
		return nil
	}
	file, err := os.OpenFile(s.journalPath(segment), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	size, claimed := lockOrphan(file)
	if !claimed {
		_ = file.Close()
		return nil
	}
	return &journalFile{segment: segment, file: file, size: size}
}

func lockOrphan(file *os.File) (size int64, claimed bool) {
	info, err := file.Stat()
	if err != nil {
		return 0, false
	}
	// A journal is locked after it is created, but before its first byte is written.
	justCreated := info.Size() == 0 && time.Since(info.ModTime()) <= time.Minute
	if justCreated || !journal.TryLock(file) {
		return 0, false
	}
	// Its owner may have sealed and removed it since we opened it.
	info, err = os.Stat(file.Name())
	if err != nil {
		return 0, false
	}
	return info.Size(), true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
