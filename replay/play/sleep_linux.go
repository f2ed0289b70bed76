package play

import (
	"syscall"
	"time"
)

// sleepBriefly sleeps for d if that is too short for Go's timers, which wake on
// whole milliseconds here, and reports whether it did.
func sleepBriefly(d time.Duration) bool {
	if d >= 2*time.Millisecond {
		return false
	}
	left := syscall.NsecToTimespec(int64(d))
	for {
		if syscall.Nanosleep(&left, &left) != syscall.EINTR {
			return true
		}
	}
}
