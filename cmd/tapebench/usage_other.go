//go:build !linux

package main

import "os"

// These figures are taken only on Linux.

func forgetPeakMemory() {}

func peakMemory(*os.ProcessState) int64 { return 0 }

func bytesRead() int64 { return 0 }
