package spool

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
)

// A journalFile is a locked journal. It is created by the first append.
type journalFile struct {
	config *Config
	marker journal.Marker

	// replacing is held by whoever moves the records to another file.
	replacing sync.Mutex

	mu      sync.Mutex
	segment string
	file    *os.File
	disk    Disk
	// size counts whole records; a failed write may have left more.
	size     int64
	unsynced bool
	// syncName makes the file's place in the folder durable.
	syncName sync.Once
}

func (j *journalFile) isEmpty() bool {
	_, size := j.snapshot()
	return size == 0
}

func (j *journalFile) snapshot() (*os.File, int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.file, j.size
}

func (j *journalFile) append(records []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		file, err := createLocked(j.config.Dir, j.segment)
		if err != nil {
			return err
		}
		j.use(file)
	}
	if j.size == 0 {
		records = append(j.marker.Header(j.segment), records...)
	}
	if _, err := j.disk.WriteAt(records, j.size); err != nil {
		_ = j.file.Truncate(j.size) // or a recovery would find records that were counted as lost
		return err
	}
	j.size += int64(len(records))
	j.unsynced = true
	return nil
}

func (j *journalFile) use(file *os.File) {
	j.file = file
	j.disk = file
	if j.config.Disk != nil {
		j.disk = j.config.Disk(file)
	}
}

func createLocked(dir, segment string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, segment+journal.Extension), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// Where there are no locks, nobody can take the journal for an orphan either.
	_ = journal.Lock(file)
	return file, nil
}

func (j *journalFile) sync() error {
	j.mu.Lock()
	disk := j.disk
	unsynced := j.unsynced
	j.unsynced = false
	j.mu.Unlock()
	if !unsynced {
		return nil
	}
	if err := disk.Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return err
	}
	j.syncName.Do(func() { store.SyncFolder(j.config.Dir) })
	return nil
}

// carryOver replaces the journal by its late one, without the exchanges that
// have been sealed, while appending goes on. Removing the early journal is the
// commit; if that is never reached, the early one simply stays in use.
func (j *journalFile) carryOver(sealed map[string]bool) error {
	late, err := createLocked(j.config.Dir, journal.Late(j.segment))
	if err != nil {
		return err
	}
	early, _ := j.snapshot()
	c := carrier{from: early, to: bufio.NewWriterSize(late, blockSize), wanted: func(id []byte) bool { return !sealed[string(id)] }}
	c.write(j.marker.Header(journal.Late(j.segment)))
	// The second round takes what came during the first, so that little is left to do under the lock.
	for range 2 {
		_, size := j.snapshot()
		err = errors.Join(err, c.copyUpTo(size), late.Sync())
	}
	store.SyncFolder(j.config.Dir)

	j.mu.Lock()
	err = errors.Join(err, c.copyUpTo(j.size))
	if err == nil {
		err = os.Remove(early.Name())
	}
	if err == nil {
		j.use(late)
		j.segment = journal.Late(j.segment)
		j.size = c.written
		j.unsynced = true
	}
	j.mu.Unlock()
	if err != nil {
		return errors.Join(err, late.Close(), os.Remove(late.Name()))
	}
	return early.Close()
}

type carrier struct {
	from          io.ReaderAt
	to            *bufio.Writer
	wanted        func(exchange []byte) bool
	read, written int64
}

func (c *carrier) write(data []byte) {
	_, _ = c.to.Write(data) // Flush reports it
	c.written += int64(len(data))
}

func (c *carrier) copyUpTo(size int64) error {
	for frame, err := range journal.ScanFrom(c.from, c.read, size) {
		if err != nil {
			return err
		}
		if frame.Kind != journal.Segment && c.wanted(frame.Exchange) {
			c.write(frame.Raw)
		}
	}
	c.read = size
	return c.to.Flush()
}
