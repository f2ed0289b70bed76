package record

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

// A script is one awkward exchange: what its client does, and what its server does.
type script struct {
	protocol, method, target string
	header                   http.Header
	upload                   string
	chunkedUpload            bool
	// uploadTrailer is "", "announced" or "unannounced", and so is replyTrailer.
	uploadTrailer string
	expects       bool
	halfCloses    bool

	// early is how the server treats a body that it answers without reading:
	// "" if it reads first, "hangs up" or "drains".
	early        string
	hints        int
	status       int
	replyHeader  http.Header
	pieces       []string
	framing      string // "length", "chunked" or "close"
	replyTrailer string
	cut          bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newScript(random *rand.Rand) *script {
	s := &script{
		protocol:    pick(random, "HTTP/1.1", "HTTP/1.1", "HTTP/1.0", "HTTP/2.0"),
		method:      pick(random, "POST", "POST", "POST", "PUT", "GET", "HEAD", "DELETE"),
		target:      pick(random, "/v1/chat", "/a//b/../%2f?x=1;y=%zz&", "/?", "/?"+strings.Repeat(";", 5000), "/?key=sk-0123456789abcdef"),
		header:      awkwardHeader(random),
		hints:       pick(random, 0, 0, 1, 3),
		status:      pick(random, 200, 200, 200, 204, 302, 404, 429, 500),
		replyHeader: awkwardHeader(random),
		framing:     pick(random, "length", "chunked", "chunked", "close"),
	}
	s.halfCloses = s.protocol != "HTTP/2.0" && random.IntN(5) == 0
	if s.method == "POST" || s.method == "PUT" {
		s.chooseUpload(random)
	}
	if s.method != "HEAD" && s.status != http.StatusNoContent {
		s.chooseReply(random)
	}
	return s
}

func (s *script) chooseUpload(random *rand.Rand) {
	s.upload = text(random, pick(random, 1, 300, 4096, 70_000))
	s.chunkedUpload = s.protocol != "HTTP/1.0" && random.IntN(3) == 0
	if s.chunkedUpload {
		s.uploadTrailer = pick(random, "", "announced", "unannounced")
	}
	s.expects = s.protocol == "HTTP/1.1" && random.IntN(3) == 0
	s.early = pick(random, "", "", "", "hangs up", "drains")
	if s.early != "" {
		s.upload = strings.Repeat(text(random, 1000), 5000) // more than the sockets hold
		s.status = http.StatusRequestEntityTooLarge
		s.halfCloses = false
		s.framing = pick(random, "length", "chunked")
	}
}

func (s *script) chooseReply(random *rand.Rand) {
	for range random.IntN(4) {
		s.pieces = append(s.pieces, text(random, pick(random, 1, 200, 4096, 20_000)))
	}
	if s.early != "" {
		s.pieces = s.pieces[:min(1, len(s.pieces))]
		return
	}
	if s.framing == "chunked" && s.protocol != "HTTP/1.0" {
		s.replyTrailer = pick(random, "", "announced", "unannounced")
	}
	s.cut = random.IntN(4) == 0
}

func awkwardHeader(random *rand.Rand) http.Header {
	header := http.Header{}
	for range random.IntN(4) {
		line := pick(random, "Pragma: no-cache", "Cache-Control: no-cache", "X-Twice: 1", "X-Twice: 2", "X-Empty: ", "X-Text: caf\u00e9, \"a;b\"",
			"Content-Type: text/event-stream", "Content-Encoding: gzip", "Accept-Encoding: br", "Location: /elsewhere", "Authorization: Bearer hello",
			"X-Long: "+strings.Repeat("x", 6000))
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

func text(random *rand.Rand, size int) string {
	word := fmt.Sprintf("%x\r\n0\r\n\r\n", random.Uint32())
	return strings.Repeat(word, size/len(word)+1)[:size]
}

func (s *script) String() string {
	short := *s
	short.upload = fmt.Sprint(len(s.upload), " bytes")
	short.target = s.target[:min(len(s.target), 30)]
	short.header = nil
	short.replyHeader = nil
	short.pieces = []string{fmt.Sprint(len(s.pieces), " pieces")}
	return fmt.Sprintf("%+v", short)
}
