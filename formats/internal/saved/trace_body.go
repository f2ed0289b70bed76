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

func (d *dechunker) take(data []byte) (body []byte) {
	for len(data) > 0 && !d.ended {
		if d.unframed {
			return append(body, data...)
		}
		if d.remaining > 0 {
			n := min(d.remaining, int64(len(data)))
			body, data, d.remaining = append(body, data[:n]...), data[n:], d.remaining-n
			continue
		}
		line, rest, whole := bytes.Cut(data, []byte("\n"))
		d.sizeLine, data = append(d.sizeLine, line...), rest
		if !whole {
			break
		}
		if digits, _, _ := strings.Cut(strings.TrimSpace(string(d.sizeLine)), ";"); digits != "" {
			size, err := strconv.ParseUint(digits, 16, 62)
			if d.unframed = err != nil; d.unframed {
				body = append(append(body, d.sizeLine...), '\n')
			}
			d.remaining, d.ended = int64(size), size == 0 && err == nil
		}
		d.sizeLine = d.sizeLine[:0]
	}
	return body
}

func (d *dechunker) unfinished() bool { return !d.ended && !d.unframed }

var beforeField = regexp.MustCompile(`^\.+($|data:|event:|id:|retry:|:|\{)`)

// restoreLineFeeds finds the dots that --trace-ascii put for line feeds: those
// that are outside JSON's strings and numbers, or that end a line of SSE.
func restoreLineFeeds(chunks []tape.Chunk) {
	body := bytes.Clone((&tape.Exchange{Chunks: chunks}).Body())
	depth, inString := 0, false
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
		case c != '.':
		case depth > 0 && (i+1 == len(body) || body[i+1] < '0' || body[i+1] > '9'), depth == 0 && beforeField.Match(body[i:min(len(body), i+64)]):
			body[i] = '\n'
		}
	}
	for _, c := range chunks {
		body = body[copy(c.Data, body):]
	}
}
