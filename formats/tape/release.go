package tape

import (
	"runtime/debug"
	"strings"
)

// Release returns the version of tokentape that this program was built with, or
// "devel". It is what a recorder writes after "tokentape/" in [Request.Source].
func Release() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if module.Path == "github.com/tokentape/tokentape" && strings.HasPrefix(module.Version, "v") {
			return module.Version[1:]
		}
	}
	return "devel"
}
