package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// enforceRetention deletes the sealed files that are too old, and the oldest
// of those that take too much room. The newest is never deleted for its size.
func (s *Spool) enforceRetention() {
	if s.config.KeepSize == 0 && s.config.KeepAge == 0 && !s.config.DeleteUploaded {
		return
	}
	var total int64
	for i, file := range s.sealedNewestFirst() {
		path := filepath.Join(s.config.Dir, file.Name())
		if s.config.DeleteUploaded && s.config.Outbox.Uploaded(path) {
			s.expire(path)
			continue
		}
		total += file.Size()
		tooOld := s.config.KeepAge > 0 && time.Since(file.ModTime()) > s.config.KeepAge
		tooMuch := s.config.KeepSize > 0 && total > s.config.KeepSize && i > 0
		if tooOld || tooMuch {
			s.expire(path)
		}
	}
}

func (s *Spool) sealedNewestFirst() (files []fs.FileInfo) {
	entries, _ := os.ReadDir(s.config.Dir) // writing reports a folder that is in trouble
	for _, entry := range slices.Backward(entries) {
		if _, ours := journal.SegmentOf(entry.Name(), journal.SealedExtension); ours && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				files = append(files, info)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

// expire is the one place where a sealed file is deleted.
func (s *Spool) expire(path string) {
	segment, _ := journal.SegmentOf(path, journal.SealedExtension)
	// While a journal remains, the sealed file is what says which of its exchanges are done.
	if exists(s.journalPath(segment)) || exists(s.journalPath(journal.Early(segment))) || segmentIn(path) != segment {
		return
	}
	if removed, err := s.remove(path); removed {
		s.config.Logger.Debug("deleted by retention", "file", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.config.Logger.Error("cannot delete an old tape", "error", err)
	}
}

// segmentIn returns the segment that a file's footer names, or "".
func segmentIn(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	parquet, err := tape.OpenParquet(file, info.Size())
	if err != nil {
		return ""
	}
	return parquet.Segment()
}
