package spool

import (
	"bufio"
	"errors"
	"io/fs"
	"os"

	"github.com/tokentape/tokentape/formats/journal"
)

// isDeleted reports whether the journal's name no longer leads to it, as after "rm -rf" or "mv" of the folder.
func (j *journalFile) isDeleted() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return false
	}
	named, err := os.Stat(j.file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	opened, err := j.file.Stat()
	return err == nil && !os.SameFile(named, opened)
}

// replaceIfDeleted runs before each write, so that no record goes to a file that nobody could read.
func (seg *Segment) replaceIfDeleted() {
	j := seg.file
	// While an early seal is under way, the next write will see to it.
	if !j.isDeleted() || !j.replacing.TryLock() {
		return
	}
	defer j.replacing.Unlock()
	s := seg.spool
	deleted, _ := j.snapshot()
	ended, err := j.startOver(s.nextSegmentName())
	s.mu.Lock()
	s.stats.DiskErrors++
	s.mu.Unlock()
	s.config.Logger.Warn("the journal was deleted or moved; recording goes on in a new one",
		"journal", deleted.Name(), "exchanges_gone_with_it", ended)
	if err != nil {
		s.config.Logger.Error("the start of the exchanges that are still open is gone too", "error", err)
	}
}

// startOver leaves the journal for a new one, and takes along the exchanges that
// are still open. It returns how many had ended, which stay behind.
func (j *journalFile) startOver(segment string) (ended int, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	deleted := j.file
	size := j.size
	defer deleted.Close()
	j.segment = segment
	j.file = nil
	j.size = 0
	j.unsynced = false

	open := map[string]bool{}
	for frame, err := range journal.Scan(deleted, size) {
		switch {
		case err != nil:
			return ended, err
		case frame.Kind == journal.Request:
			open[string(frame.Exchange)] = true
		case frame.Kind == journal.End:
			delete(open, string(frame.Exchange))
			ended++
		}
	}
	if len(open) == 0 {
		return ended, nil // the next append creates the file
	}

	file, err := createLocked(j.config.Dir, segment)
	if err != nil {
		return ended, err
	}
	j.use(file)
	c := carrier{from: deleted, to: bufio.NewWriterSize(file, blockSize), wanted: func(id []byte) bool { return open[string(id)] }}
	c.write(j.marker.Header(segment))
	if err := c.copyUpTo(size); err != nil {
		return ended, errors.Join(err, file.Truncate(0))
	}
	j.size = c.written
	j.unsynced = true
	return ended, nil
}
