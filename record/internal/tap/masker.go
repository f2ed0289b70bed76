package tap

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/redact"
	"github.com/tokentape/tokentape/formats/tape"
)

// An error is held back until it ends, but within these bounds. A reply that only
// may be one is soon let go, so that it is in the journal in time for a crash.
const (
	largestHeldError = 256 << 10
	longestHeldError = time.Second
	longestHeldReply = 25 * time.Millisecond

	largestCompressedReply = 2 << 10
)

// A masker is the stage that hides the request's own credentials where the server
// quotes them. It holds back an error, or JSON that may be one, until it is whole,
// since a credential may be split between reads, or compressed.
type masker struct {
	secrets redact.Secrets
	next    stage
	// exchangeLock is held during take. The timer needs it too.
	exchangeLock sync.Locker

	failed bool
	// decompressed means that the start of the body was recorded so, and that more of it could not be read.
	decompressed bool
	// held begins with the head of the response, or is empty.
	held     []event
	heldSize int
	timer    *time.Timer
}

func (m *masker) take(e event) {
	if m.secrets.None() {
		m.next.take(e)
		return
	}
	m.mask(&e)
	switch {
	case e.kind == responseEvent && m.failed:
		m.hold(e, longestHeldError)
	case e.kind == responseEvent && strings.HasPrefix(e.response.Headers.Get("content-type"), "application/json"):
		m.hold(e, longestHeldReply)
	case m.held == nil:
		m.next.take(e)
	default:
		e.data = bytes.Clone(e.data)
		m.held = append(m.held, e)
		m.heldSize += len(e.data) + chunkOverhead
		if e.kind == endEvent || m.heldSize > largestHeldError {
			m.release()
		}
	}
}

func (m *masker) hold(head event, longest time.Duration) {
	m.held = []event{head}
	m.timer = time.AfterFunc(longest, m.releaseLate)
}

// masked returns a copy of a part of the response, or the part itself if it quotes no secret.
func (m *masker) masked(data []byte) []byte {
	if m.failed {
		return m.secrets.MaskError(data)
	}
	return m.secrets.Mask(data)
}

func (m *masker) mask(e *event) {
	switch {
	case e.kind == responseEvent:
		m.failed = e.response.Status >= http.StatusBadRequest
		m.maskHeaders(e.response.Headers)
	case e.kind == endEvent:
		m.maskHeaders(e.end.Trailers)
		e.end.Error = string(m.secrets.MaskError([]byte(e.end.Error)))
	case e.kind != chunkEvent || e.direction == Request || m.held != nil:
	case m.decompressed:
		*e = event{kind: lossEvent, at: e.at, waits: e.waits, direction: Response, lost: len(e.data), cause: "it was compressed, and quoted a credential"}
	default:
		e.data = m.masked(e.data)
	}
}

func (m *masker) maskHeaders(headers tape.Headers) {
	for i, h := range headers {
		switch {
		case h.Value == tape.Redacted || h.Name == "content-type" || h.Name == "content-length":
		case strings.Contains(h.Name, "error") || strings.HasSuffix(h.Name, "message"):
			headers[i].Value = string(m.secrets.MaskError([]byte(h.Value)))
		default:
			headers[i].Value = string(m.masked([]byte(h.Value)))
		}
	}
}

func (m *masker) releaseLate() {
	m.exchangeLock.Lock()
	defer m.exchangeLock.Unlock()
	if m.held != nil {
		m.release()
	}
}

// release masks the held response as one text, and passes it on in its own chunks.
func (m *masker) release() {
	m.timer.Stop()
	var body []byte
	var chunks []*event
	for i, e := range m.held {
		if e.kind == chunkEvent && e.direction == Response {
			body = append(body, e.data...)
			chunks = append(chunks, &m.held[i])
		}
	}
	head := m.held[0].response
	if plain := m.maskCompressed(head.Headers.Get("content-encoding"), body); plain != nil {
		m.decompressed = true
		head.Headers = slices.DeleteFunc(head.Headers, describesEncoding)
		for _, chunk := range chunks {
			chunk.data = nil
		}
		chunks[len(chunks)-1].data = plain
	} else {
		body = m.masked(body)
		for _, chunk := range chunks {
			body = body[copy(chunk.data, body):]
		}
	}
	for _, e := range m.held {
		m.next.take(e)
	}
	m.held = nil
}

func describesEncoding(h tape.Header) bool {
	return h.Name == "content-encoding" || h.Name == "content-length"
}

// maskCompressed returns a compressed body decompressed and masked, if it quotes a secret, and otherwise nil.
func (m *masker) maskCompressed(contentEncoding string, body []byte) []byte {
	encoding := framing.Encoding(contentEncoding, body)
	// Under status 200 only a small body can be an error, and the client is waiting.
	if encoding == "" || len(body) == 0 || !m.failed && len(body) > largestCompressedReply {
		return nil
	}
	var plain []byte
	// Of a body that is cut or too large, as much is searched as could be decoded.
	_ = framing.Inflate(encoding, bytes.NewReader(body), func(more []byte) error {
		plain = append(plain, more...)
		if len(plain) > 4*largestHeldError {
			return framing.ErrLimit
		}
		return nil
	})
	masked := m.masked(plain)
	if bytes.Equal(masked, plain) {
		return nil
	}
	return masked
}
