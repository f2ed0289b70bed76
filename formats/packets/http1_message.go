package packets

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"net/textproto"
	"strconv"
)

const (
	// maxHead is the most that is held of a head or of trailers, as in net/http.
	maxHead = http.DefaultMaxHeaderBytes
	// maxChunkLine is the longest line that gives a chunk's size.
	maxChunkLine = 4 << 10
)

var (
	errLongHead = errors.New("its head is over 1 MiB")
	errChunking = errors.New("its chunked encoding is broken")
)

// A messageState is the part of an HTTP/1 message that comes next.
type messageState int

const (
	inHead messageState = iota
	inSizedBody
	inChunkSize
	inChunk
	inChunkEnd
	inTrailers
	untilClose
	// complete means that the body has just ended.
	complete
	// adrift means that the place in the stream is unknown, until a packet starts with a head.
	adrift
)

// A message follows the framing of one direction of HTTP/1. net/http parses
// the heads. Its body readers would need a goroutine for each connection.
type message struct {
	state messageState
	// text is the head, chunk line or trailers so far.
	text      []byte
	remaining int64
	trailers  http.Header
}

func (m *message) reset(state messageState) { *m = message{state: state} }

// startBody takes the framing that net/http found in a head. A length of -1 is unknown.
func (m *message) startBody(chunked bool, length int64) {
	switch {
	case chunked:
		m.reset(inChunkSize)
	case length > 0:
		m.reset(inSizedBody)
		m.remaining = length
	case length == 0:
		m.reset(complete)
	default:
		m.reset(untilClose)
	}
}

// readLines gathers lines up to an empty one. It returns nil until they are complete.
func (m *message) readLines(data []byte) (lines *bufio.Reader, rest []byte, err error) {
	for len(data) > 0 {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 {
			end = len(data)
		}
		m.text = append(m.text, data[:end]...)
		data = data[end:]
		if len(m.text) > maxHead {
			return nil, nil, errLongHead
		}
		onlyEmptyLine := string(m.text) == "\r\n" || string(m.text) == "\n"
		if onlyEmptyLine && m.state == inHead {
			m.text = m.text[:0] // some programs send one after a body
			continue
		}
		if onlyEmptyLine || bytes.HasSuffix(m.text, []byte("\n\r\n")) || bytes.HasSuffix(m.text, []byte("\n\n")) {
			return bufio.NewReaderSize(bytes.NewReader(m.text), len(m.text)), data, nil
		}
	}
	return nil, nil, nil
}

// readBody appends to body what data holds of it, without the chunked encoding.
// It stops at the body's end, and returns the bytes after it.
func (m *message) readBody(body, data []byte) (more, rest []byte, err error) {
	for len(data) > 0 && m.state != complete && err == nil {
		switch m.state {
		case inSizedBody, inChunk:
			size := min(m.remaining, int64(len(data)))
			body = append(body, data[:size]...)
			data = data[size:]
			m.advance(size)
		case inChunkSize, inChunkEnd:
			data, err = m.readChunkLine(data)
		case inTrailers:
			data, err = m.readTrailers(data)
		default:
			return append(body, data...), nil, nil
		}
	}
	return body, data, err
}

func (m *message) advance(size int64) {
	m.remaining -= size
	switch {
	case m.remaining > 0:
	case m.state == inChunk:
		m.state = inChunkEnd
	default:
		m.state = complete
	}
}

func (m *message) readChunkLine(data []byte) (rest []byte, err error) {
	part, rest, whole := bytes.Cut(data, []byte("\n"))
	if len(m.text)+len(part) > maxChunkLine {
		return nil, errChunking
	}
	m.text = append(m.text, part...)
	if !whole {
		return nil, nil
	}
	line, _, _ := bytes.Cut(m.text, []byte(";"))
	line = bytes.TrimSpace(line)
	m.text = m.text[:0]
	if m.state == inChunkEnd {
		if len(line) > 0 {
			return nil, errChunking
		}
		m.state = inChunkSize
		return rest, nil
	}
	size, err := strconv.ParseUint(string(line), 16, 63)
	if err != nil {
		return nil, errChunking
	}
	m.remaining = int64(size)
	m.state = inChunk
	if size == 0 {
		m.state = inTrailers
	}
	return rest, nil
}

func (m *message) readTrailers(data []byte) (rest []byte, err error) {
	lines, rest, err := m.readLines(data)
	if lines == nil {
		return nil, err
	}
	trailers, err := textproto.NewReader(lines).ReadMIMEHeader()
	if err != nil {
		return nil, errChunking
	}
	m.trailers = http.Header(trailers)
	m.state = complete
	return rest, nil
}
