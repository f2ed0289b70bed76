package spool

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store/bucket"
	"github.com/tokentape/tokentape/formats/tape"
)

// survey returns the names of the waiting files, oldest first.
func (u *Uploader) survey() (waiting []string) {
	// Receipts are read first, so that one without a file is sure to be that of a deleted file.
	unmatched := u.receipts.load()
	entries, err := os.ReadDir(u.dir)
	if err != nil {
		return nil // the spool reports a folder that is in trouble
	}
	for _, entry := range entries {
		_, sealed := journal.SegmentOf(entry.Name(), journal.SealedExtension)
		if sealed && entry.Type().IsRegular() && !unmatched[entry.Name()] {
			waiting = append(waiting, entry.Name())
		}
		delete(unmatched, entry.Name())
	}
	for name := range unmatched {
		u.receipts.remove(name)
	}
	u.count(func(s *UploadStats) { s.Waiting = int64(len(waiting)) })
	return waiting
}

func (u *Uploader) send(ctx context.Context, name string) error {
	u.setSending(name)
	defer u.setSending("")
	file, err := os.Open(filepath.Join(u.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A sealed file never changes, so its time is that of the seal, at every attempt.
	url, err := u.writer.Put(ctx, bucket.Sealed{Name: name, Content: file, At: info.ModTime(), Earliest: earliestStart(file, info.Size())})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	u.receipts.add(name)
	u.count(func(s *UploadStats) {
		s.Uploaded++
		s.Waiting--
	})
	u.logger.Debug("uploaded", "file", file.Name(), "to", url)
	return nil
}

func (u *Uploader) setSending(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.sending = name
}

// earliestStart returns zero if the footer does not tell.
func earliestStart(file *os.File, size int64) (earliest time.Time) {
	parquet, err := tape.OpenParquet(file, size)
	if err != nil {
		return time.Time{}
	}
	for _, section := range parquet.Sections() {
		first, _, known := section.Starts()
		if !known {
			return time.Time{}
		}
		if earliest.IsZero() || first.Before(earliest) {
			earliest = first
		}
	}
	return earliest
}
