package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
)

// forgetPeakMemory matters because a child's peak starts at its parent's.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // or else peaks are overstated
}

func peakMemory(state *os.ProcessState) int64 {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		return usage.Maxrss << 10
	}
	return 0
}

// bytesRead returns how much this process and its finished children have read.
func bytesRead() (n int64) {
	counters, _ := os.ReadFile("/proc/self/io")
	_, _ = fmt.Sscanf(string(counters), "rchar: %d", &n)
	return n
}
