package tape

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
)

// Version is the newest version of the format that this package reads, and the one it writes.
const Version = 1

var (
	// ErrNotTape is in the chain of an error about a file that is something else.
	ErrNotTape = errors.New("not a tape")
	// ErrDamaged is in the chain of an error about a tape that is cut or
	// corrupt. What the reader yields besides the error is sound.
	ErrDamaged = errors.New("damaged")
)

// damagef describes damage as "where: what; remedy".
func damagef(format string, args ...any) error {
	return damage{fmt.Errorf(format, args...)}
}

type damage struct{ error }

func (d damage) Unwrap() []error { return []error{d.error, ErrDamaged} }

// describePanic words what parquet-go panicked with. A failed bounds check means nothing to the owner of the file.
func describePanic(cause any) string {
	if _, isRuntime := cause.(runtime.Error); isRuntime {
		return "a size or position in it is out of range"
	}
	return fmt.Sprint(cause)
}

func checkVersion(version int) error {
	if version > Version {
		return fmt.Errorf("the tape has format version %d and this tokentape reads up to version %d; upgrade tokentape", version, Version)
	}
	return nil
}

// recentIDs remembers the latest exchanges of a file, to notice rows that were
// shuffled. Reading those as separate exchanges would give wrong numbers silently.
type recentIDs struct{ current, previous map[string]struct{} }

const recentIDLimit = 1 << 15

// resumed records id and reports whether it had been seen before.
func (r *recentIDs) resumed(id string) bool {
	_, inCurrent := r.current[id]
	_, inPrevious := r.previous[id]
	if r.current == nil || len(r.current) >= recentIDLimit {
		r.previous = r.current
		r.current = map[string]struct{}{}
	}
	r.current[id] = struct{}{}
	return inCurrent || inPrevious
}

func shuffled(where, id string) error {
	return fmt.Errorf("%s: the rows of exchange %q are not together and in order; sort the rows by exchange and seq", where, id)
}

// watchedReader keeps a failure of the storage, so that it is not taken for
// damage to the file.
type watchedReader struct {
	io.ReaderAt
	err atomic.Pointer[error]
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) && offset >= 0 {
		w.err.Store(new(err))
	}
	return n, err
}
