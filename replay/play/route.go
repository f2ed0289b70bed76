package play

import (
	"net/url"
	"strings"
)

// Route returns the method and the path of target.
func Route(method, target string) string {
	path, _, _ := strings.Cut(target, "?")
	if plain, err := url.PathUnescape(path); err == nil {
		path = plain
	}
	return method + " " + path
}

// UnderV1 returns a route as it is asked for by an SDK whose base URL is the
// replay's /v1, whatever base path the recorded client had.
func UnderV1(route string) string {
	method, path, _ := strings.Cut(route, " ")
	if _, rest, ok := strings.Cut(path, "/v1/"); ok {
		path = "/" + rest
	}
	return method + " /v1" + path
}
