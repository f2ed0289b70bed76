package journal

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Lock marks a journal as live until the file is closed or its process dies.
func Lock(file *os.File) error { return lock(file, windows.LOCKFILE_EXCLUSIVE_LOCK) }

// TryLock is [Lock], unless somebody else holds the journal.
func TryLock(file *os.File) bool {
	return lock(file, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY) == nil
}

// IsLocked reports whether a recorder holds the journal.
func IsLocked(file *os.File) bool {
	err := lock(file, windows.LOCKFILE_FAIL_IMMEDIATELY)
	if err == nil {
		_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
	}
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

func lock(file *os.File, flags uint32) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte())
}

// lockedByte lies far past the data, since a lock on Windows keeps readers out.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1 << 30} }
