package input

import (
	"bytes"
	"errors"
	"os"
	"time"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/tape"
)

// A journalTail reads one journal as it grows.
type journalTail struct {
	file   *os.File
	reader *journal.Reader
	size   int64
	// lastSign is when the journal last grew, or its recorder was last seen to hold it.
	lastSign time.Time

	marker journal.Marker
	frames []byte
}

func openTail(dir, name string) (*journalTail, error) {
	// Unlike os.Open, this lets the recorder remove the file on Windows too.
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	return &journalTail{file: file, reader: journal.NewReader(file), lastSign: time.Now(), marker: journal.NewMarker()}, nil
}

// read yields the exchanges that have ended since the last call, and reports whether there may be more.
func (t *journalTail) read(isSealed bool, yield func(*tape.Exchange, error) bool) (goesOn bool) {
	// The lock is looked at first, so that the size is the last if the recorder is gone.
	isAbandoned := !isSealed && t.isAbandoned()
	info, err := t.file.Stat()
	if err != nil {
		yield(nil, err)
		return false
	}
	grew := info.Size() != t.size
	if grew {
		t.size = info.Size()
		t.lastSign = time.Now()
		for records, err := range t.reader.Ended(t.size) {
			if err != nil {
				yield(nil, err)
				if _, isDamage := errors.AsType[*journal.Damage](err); !isDamage {
					return false
				}
				continue
			}
			yield(t.exchangeOf(records, false))
		}
	}
	if grew || isAbandoned {
		t.yieldUnended(isAbandoned, yield)
	}
	return !isAbandoned
}

// isAbandoned looks at the lock only when the journal is quiet, since a recorder that wants it has to wait meanwhile.
func (t *journalTail) isAbandoned() bool {
	if t.size == 0 || time.Since(t.lastSign) < time.Second/2 {
		return false
	}
	t.lastSign = time.Now()
	return !journal.IsLocked(t.file)
}

// yieldUnended yields what will never have an end: notes of loss and, if the recorder died, its open exchanges.
func (t *journalTail) yieldUnended(isAbandoned bool, yield func(*tape.Exchange, error) bool) {
	for progress := range t.reader.Progress() {
		if isAbandoned || progress.OnlyLoss {
			records, err := t.reader.Take(progress.ID)
			if err != nil {
				yield(nil, err)
				continue
			}
			yield(t.exchangeOf(records, false))
		}
	}
}

func (t *journalTail) soFar(id string) (*tape.Exchange, error) {
	records, err := t.reader.Peek(id)
	if err != nil {
		return nil, err
	}
	return t.exchangeOf(records, true)
}

// exchangeOf hands the records to the one reader that knows what they mean, as a journal of their own.
func (t *journalTail) exchangeOf(records []journal.Record, isLive bool) (*tape.Exchange, error) {
	const worthKeeping = 1 << 20
	if cap(t.frames) > worthKeeping {
		t.frames = nil
	}
	t.frames = t.frames[:0]
	for _, record := range records {
		t.frames = t.marker.Append(t.frames, record)
	}
	for x, err := range tape.ReadJournal(bytes.NewReader(t.frames), int64(len(t.frames)), isLive) {
		return x, err
	}
	return nil, errors.New("an exchange has no records")
}

// close returns how many exchanges had not ended.
func (t *journalTail) close() (leftOpen int) {
	for range t.reader.Progress() {
		leftOpen++
	}
	_ = t.file.Close()
	return leftOpen
}
