package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/tokentape/tokentape/formats/tape"
)

// fullVersion returns the release, the commit and the toolchain, for a bug report.
func fullVersion() string {
	commit := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s, %s, %s/%s)", tape.Release(), commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
