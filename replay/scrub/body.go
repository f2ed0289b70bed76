package scrub

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
	"github.com/tokentape/tokentape/formats/tape"
)

const (
	requestPath  = "request"
	responsePath = "response"
	// maxHeld is the size of the largest event that is read. From a larger one on, the body keeps only its length.
	maxHeld = 64 << 20
)

// A body scrubs one body as it arrives. Chunks keep their times and, unless
// they were compressed, their sizes. Each is held until its last event is whole.
type body struct {
	session  *session
	path     string
	headers  tape.Headers
	inflater inflater
	splitter framing.Splitter
	doc      jsonview.Doc
	// jsonSize is that of the JSON before binary tensors, or -1. Such a body is read whole.
	jsonSize int
	opaque   bool

	// held are the bytes of the waiting chunks; the first clean of them are scrubbed.
	held    []byte
	clean   int
	waiting []waitingChunk
	// read is the splitter's position at clean.
	read int64

	lastNumbered, lastNumberedOut []byte
}

type waitingChunk struct {
	offset tape.Offset
	end    int // in held
}

func (s *session) newBody(path string, headers tape.Headers) *body {
	b := &body{session: s, path: path, headers: slices.Clone(headers), jsonSize: -1}
	b.inflater.header = headers.Get("content-encoding")
	if size, err := strconv.Atoi(headers.Get("inference-header-content-length")); err == nil {
		b.jsonSize = size
	}
	contentType := headers.Get("content-type")
	if strings.HasPrefix(contentType, "application/grpc") {
		b.splitter.Reset(framing.GRPC)
	}
	b.opaque = headers.Get("upgrade") != "" && !strings.HasPrefix(headers.Get("upgrade"), "h2") ||
		slices.ContainsFunc([]string{"audio/", "image/", "video/", "multipart/"}, func(p string) bool { return strings.HasPrefix(contentType, p) })
	return b
}

// write takes the next chunk, which it does not keep, and returns those that are now scrubbed.
func (b *body) write(c tape.Chunk) []tape.Chunk {
	b.inflater.write(c, b.add)
	return b.release()
}

// close returns the chunks that were still held. It must be called.
func (b *body) close() []tape.Chunk {
	b.inflater.close(b.add)
	switch {
	case b.opaque:
	case b.jsonSize >= 0:
		b.session.binaryTensors(&b.doc, b.path, b.held, b.jsonSize)
	default:
		b.splitter.Close()
		b.scrubEvents()
		if b.splitter.Kind() == framing.SSE {
			b.sse(b.held[b.clean:])
		}
	}
	// Whatever else follows the last event is white space or a closing bracket.
	b.clean = len(b.held)
	return b.release()
}

// add takes a decompressed chunk, or one that is not readable.
func (b *body) add(c tape.Chunk, readable bool) {
	b.held = append(b.held, c.Data...)
	b.waiting = append(b.waiting, waitingChunk{c.Offset, len(b.held)})
	b.opaque = b.opaque || !readable || len(b.held)-b.clean > maxHeld
	if !b.opaque && b.jsonSize < 0 {
		b.splitter.Write(c.Data)
		b.scrubEvents()
	}
	if b.opaque {
		b.giveUp()
	}
}

func (b *body) giveUp() {
	blank(b.held[b.clean:])
	b.opaque, b.clean = true, len(b.held)
}

func (b *body) scrubEvents() {
	for e := b.splitter.Next(); e != nil; e = b.splitter.Next() {
		start, end := b.clean+int(e.Start-b.read), b.clean+int(e.End-b.read)
		switch event := b.held[start:end]; b.splitter.Kind() {
		case framing.SSE:
			b.sse(b.held[b.clean:end])
		case framing.EventStream:
			b.awsFrame(event, e)
		case framing.GRPC:
			end = b.replace(start, end, b.grpcMessage(event, e))
		default:
			b.payloadOrBlank(event)
		}
		b.clean, b.read = end, e.End
	}
	if b.splitter.Err() != nil {
		b.giveUp()
	}
}

// replace puts with in place of held[start:end], and returns its end.
func (b *body) replace(start, end int, with []byte) int {
	growth := len(with) - (end - start)
	b.held = slices.Replace(b.held, start, end, with...)
	for i, c := range b.waiting {
		if c.end >= end {
			b.waiting[i].end += growth
		} else if c.end > start {
			b.waiting[i].end = min(c.end, end+growth-1)
		}
	}
	return end + growth
}

func (b *body) release() (ready []tape.Chunk) {
	start := 0
	for ; len(b.waiting) > 0 && b.waiting[0].end <= b.clean; b.waiting = b.waiting[1:] {
		c := b.waiting[0]
		ready, start = append(ready, tape.Chunk{Offset: c.offset, Data: b.held[start:c.end:c.end]}), c.end
	}
	if start > 0 {
		b.held, b.clean = b.held[start:], b.clean-start
		for i := range b.waiting {
			b.waiting[i].end -= start
		}
	}
	return ready
}
