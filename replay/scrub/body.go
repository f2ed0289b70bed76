package scrub

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// maxEvent is the size of the largest event that is read. From a larger one on, the body keeps only its length.
const maxEvent = 64 << 20

// A body scrubs one body as it arrives. Chunks keep their times and, unless
// they were compressed, their sizes. Each is held until its last event is whole.
type body struct {
	*session
	isRequest    bool
	grpcEncoding string
	// jsonSize is that of the JSON before binary tensors, or -1. Such a body is read whole.
	jsonSize int
	// opaque means that the rest cannot be read.
	opaque bool

	inflater inflater
	splitter framing.Splitter
	// frames takes the place of both of those on a WebSocket.
	frames  *framing.SocketReader
	decoder decoder
	resent  resentEvents

	// held are the bytes of the waiting chunks; the first clean of them are scrubbed.
	held    []byte
	clean   int
	waiting []waitingChunk
	// cleanOffset is the splitter's offset in the body that corresponds to clean.
	cleanOffset int64
}

type waitingChunk struct {
	offset tape.Offset
	end    int // in held
}

func (s *session) newBody(headers tape.Headers, isRequest bool) *body {
	b := &body{session: s, isRequest: isRequest, grpcEncoding: headers.Get("grpc-encoding"), jsonSize: -1, opaque: isOpaque(headers)}
	b.inflater = inflater{header: headers.Get("content-encoding"), deliver: b.add}
	b.resent.budget = s.resentBudget
	if size, err := strconv.Atoi(headers.Get(kserve.HeaderLength)); err == nil {
		b.jsonSize = size
	}
	if strings.HasPrefix(headers.Get("content-type"), "application/grpc") {
		b.splitter.Reset(framing.GRPC)
	}
	return b
}

// isOpaque reports media, and the bytes of another protocol. A WebSocket's bodies are replaced once it is agreed on.
func isOpaque(headers tape.Headers) bool {
	if upgrade := headers.Get("upgrade"); upgrade != "" && !strings.HasPrefix(upgrade, "h2") {
		return true
	}
	family, _, _ := strings.Cut(headers.Get("content-type"), "/")
	return slices.Contains([]string{"audio", "image", "video", "multipart"}, family)
}

func (b *body) path() path {
	if b.isRequest {
		return requestPath
	}
	return responsePath
}

// write takes the next chunk, which it does not keep, and returns those that are now scrubbed.
func (b *body) write(c tape.Chunk) []tape.Chunk {
	if b.frames != nil {
		b.add(c, true)
	} else {
		b.inflater.write(c)
	}
	return b.release()
}

// close returns the chunks that were still held. It must be called.
func (b *body) close() []tape.Chunk {
	b.inflater.close()
	switch {
	case b.opaque:
	case b.frames != nil:
		b.blankUnfinishedMessage()
	case b.jsonSize >= 0:
		b.binaryTensors(b.held)
	default:
		b.splitter.Close()
		b.scrubEvents()
		if b.splitter.Kind() == framing.SSE && !b.opaque {
			b.sse(b.held[b.clean:], &framing.Event{})
		}
	}
	// Whatever else follows the last event is white space or a closing bracket.
	b.clean = len(b.held)
	return b.release()
}

// add takes a decompressed chunk, or one that is not readable.
func (b *body) add(c tape.Chunk, readable bool) {
	if need := len(b.held) + len(c.Data); need > cap(b.held) {
		// Doubling leaves less garbage behind a huge event than append's own growth.
		b.held = slices.Grow(b.held, max(len(c.Data), len(b.held)))
	}
	b.held = append(b.held, c.Data...)
	b.waiting = append(b.waiting, waitingChunk{c.Offset, len(b.held)})
	switch {
	case !readable || b.opaque:
	case b.frames != nil:
		b.addFrames(c.Data)
	case b.jsonSize < 0:
		b.splitter.Write(c.Data)
		b.scrubEvents()
	}
	if b.opaque || !readable || len(b.held)-b.clean > maxEvent {
		b.giveUp()
	}
}

func (b *body) giveUp() {
	blank(b.held[b.clean:])
	b.clean = len(b.held)
	b.opaque = true
	b.splitter = framing.Splitter{}
}

func (b *body) scrubEvents() {
	for e := b.splitter.Next(); e != nil; e = b.splitter.Next() {
		if e.End-e.Start > maxEvent {
			b.giveUp()
			return
		}
		start := b.clean + int(e.Start-b.cleanOffset)
		end := b.clean + int(e.End-b.cleanOffset)
		event := b.held[start:end]
		switch b.splitter.Kind() {
		case framing.SSE:
			b.sse(b.held[b.clean:end], e) // with the lines before it that made no event
		case framing.EventStream:
			b.awsFrame(event, e)
		case framing.GRPC:
			end = b.replaceHeld(start, end, b.grpcMessage(event, e))
		default:
			b.payloadOrBlank(event, e)
		}
		b.clean = end
		b.cleanOffset = e.End
	}
	if b.splitter.Err() != nil {
		b.giveUp()
	}
}

// replaceHeld puts with in place of held[start:end], and returns its end.
func (b *body) replaceHeld(start, end int, with []byte) int {
	growth := len(with) - (end - start)
	if growth == 0 {
		return start + copy(b.held[start:], with)
	}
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

// release returns the chunks that are scrubbed to their end, and forgets them.
func (b *body) release() (ready []tape.Chunk) {
	start := 0
	for _, c := range b.waiting {
		if c.end > b.clean {
			break
		}
		ready = append(ready, tape.Chunk{Offset: c.offset, Data: b.held[start:c.end:c.end]})
		start = c.end
	}
	if len(ready) == 0 {
		return nil
	}
	b.waiting = slices.Delete(b.waiting, 0, len(ready))
	b.held = b.held[start:]
	if len(b.held) == 0 {
		b.held = nil // or a long prompt's buffer would last as long as its response
	}
	b.clean -= start
	for i := range b.waiting {
		b.waiting[i].end -= start
	}
	return ready
}
