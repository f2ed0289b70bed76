package saved

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A dechunker undoes HTTP/1.1's chunked coding read by read, so that each byte
// keeps the time of the read that brought it.
type dechunker struct {
	sizeLine  []byte
	remaining int64
	ended     bool
	// unframed is set when the data turns out not to be chunked after all.
	unframed bool
}

// take returns the bytes of the body that are in one read.
func (d *dechunker) take(data []byte) (body []byte) {
	for len(data) > 0 && !d.ended {
		if d.unframed {
			return append(body, data...)
		}
		if d.remaining > 0 {
			n := min(d.remaining, int64(len(data)))
			body = append(body, data[:n]...)
			data = data[n:]
			d.remaining -= n
			continue
		}
		line, rest, whole := bytes.Cut(data, []byte("\n"))
		d.sizeLine = append(d.sizeLine, line...)
		data = rest
		if !whole {
			break
		}
		d.readSize()
		if d.unframed {
			body = append(body, d.sizeLine...)
			body = append(body, '\n')
		}
		d.sizeLine = d.sizeLine[:0]
	}
	return body
}

func (d *dechunker) readSize() {
	digits, _, _ := strings.Cut(strings.TrimSpace(string(d.sizeLine)), ";")
	if digits == "" { // the line ending after a chunk's data
		return
	}
	size, err := strconv.ParseUint(digits, 16, 62)
	if err != nil {
		d.unframed = true
		return
	}
	d.remaining = int64(size)
	d.ended = size == 0
}

func (d *dechunker) unfinished() bool { return !d.ended && !d.unframed }

var beforeField = regexp.MustCompile(`^\.+($|data:|event:|id:|retry:|:|\{)`)

// restoreLineFeeds finds the dots that --trace-ascii put for line feeds: those
// that are outside JSON's strings and numbers, or that end a line of SSE.
func restoreLineFeeds(chunks []tape.Chunk) {
	body := bytes.Clone((&tape.Exchange{Chunks: chunks}).Body())
	depth := 0
	inString := false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case inString && c == '\\':
			i++
		case c == '"' && depth > 0:
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		case c == '.' && isLineFeed(body[i:], depth > 0):
			body[i] = '\n'
		}
	}
	for _, c := range chunks {
		copied := copy(c.Data, body)
		body = body[copied:]
	}
}

// isLineFeed judges the dot that text starts with, which is in no string.
func isLineFeed(text []byte, inJSON bool) bool {
	if !inJSON {
		return beforeField.Match(text[:min(len(text), 64)])
	}
	isDecimalPoint := len(text) > 1 && text[1] >= '0' && text[1] <= '9'
	return !isDecimalPoint
}
