//go:build !linux

package play

import "time"

func sleepBriefly(time.Duration) bool { return false }
