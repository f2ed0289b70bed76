//go:build unix

package journal

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Lock marks a journal as live until the file is closed or its process dies.
func Lock(file *os.File) error { return flock(file, unix.LOCK_EX) }

// TryLock is [Lock], unless somebody else holds the journal.
func TryLock(file *os.File) bool { return flock(file, unix.LOCK_EX|unix.LOCK_NB) == nil }

// IsLocked reports whether a recorder holds the journal.
func IsLocked(file *os.File) bool {
	err := flock(file, unix.LOCK_SH|unix.LOCK_NB)
	if err == nil {
		_ = flock(file, unix.LOCK_UN)
	}
	return errors.Is(err, unix.EWOULDBLOCK)
}

func flock(file *os.File, how int) error {
	for {
		if err := unix.Flock(int(file.Fd()), how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
