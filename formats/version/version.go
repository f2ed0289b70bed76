// Package version tells which tokentape this is, from what the Go toolchain
// stamped in the binary. It is shared between tokentape's folders and is not API.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// Number returns the version of this module, which need not be the main one, or "devel".
func Number() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == "github.com/tokentape/tokentape" && strings.HasPrefix(module.Version, "v") {
				return module.Version[1:]
			}
		}
	}
	return "devel"
}

// Full returns the version, the commit and the toolchain, for a bug report.
func Full() string {
	var commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s, %s, %s/%s)", Number(), cmp.Or(commit, "unknown"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
