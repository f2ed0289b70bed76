package proxy

import (
	"bufio"
	"net/http"
	"net/textproto"
	"strings"
	"unsafe"
)

// copyEndToEnd leaves out the headers that concern one connection only.
func copyEndToEnd(to, from http.Header) {
	for name, values := range from {
		switch name {
		case "Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		default:
			to[name] = values
		}
	}
	for _, value := range from["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			to.Del(textproto.TrimString(name))
		}
	}
}

func hasToken(values []string, token string) bool {
	for _, value := range values {
		for element := range strings.SplitSeq(value, ",") {
			if strings.EqualFold(textproto.TrimString(element), token) {
				return true
			}
		}
	}
	return false
}

// addedCacheControl is the very string that net/http adds, as Cache-Control, to a
// head that has only "Pragma: no-cache". One that was really sent lies elsewhere in memory.
var addedCacheControl = func() string {
	sample, _ := http.ReadRequest(bufio.NewReader(strings.NewReader("GET / HTTP/1.0\r\nPragma: no-cache\r\n\r\n")))
	return sample.Header.Get("Cache-Control")
}()

func dropAddedCacheControl(header http.Header) {
	if value := header.Get("Cache-Control"); value != "" && unsafe.StringData(value) == unsafe.StringData(addedCacheControl) {
		header.Del("Cache-Control")
	}
}
