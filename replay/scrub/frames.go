package scrub

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/tokentape/tokentape/formats/framing"
)

// maxCounterDigits is the length of the longest SSE id that is taken for a counter or a time, and kept.
const maxCounterDigits = 19

// sse scrubs whole lines of server-sent events. Those that have data are the event e's.
func (b *body) sse(lines []byte, e *framing.Event) {
	var data [][]byte
	lines = bytes.TrimPrefix(lines, []byte("\ufeff"))
	for len(lines) > 0 {
		var line []byte
		line, lines = cutLine(lines)
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(name) {
		case "data", "error":
			data = append(data, value)
		case "event", "":
			b.renameUnlessStructure(value)
		case "id", "retry":
			if !isDigits(value) || len(value) > maxCounterDigits {
				b.rename(spelling{bytes: value})
			}
		default:
			b.payloadOrBlank(line, e)
		}
	}
	if len(data) > 1 && b.joinedPayload(data, e) {
		return
	}
	for _, line := range data {
		b.payloadOrBlank(line, e)
	}
}

// cutLine cuts at the first CR or LF.
func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text, nil
	}
	return text[:end], text[end+1:]
}

// joinedPayload scrubs data lines that are JSON only together, and reports whether they are.
func (b *body) joinedPayload(lines [][]byte, e *framing.Event) bool {
	joined := bytes.Join(lines, []byte("\n"))
	if !b.payload(joined, e) {
		return false
	}
	for _, line := range lines {
		copy(line, joined)
		joined = joined[min(len(line)+1, len(joined)):]
	}
	return true
}

// awsFrame scrubs one frame of an event stream and mends its checksum, unless that was wrong.
func (b *body) awsFrame(frame []byte, e *framing.Event) {
	// The prelude has the frame's length, the headers' length, and a checksum of those.
	const preludeSize, checksumSize = 12, 4
	if len(frame) < preludeSize || crc32.ChecksumIEEE(frame[:8]) != binary.BigEndian.Uint32(frame[8:]) {
		blank(frame)
		return
	}
	if e.Unfinished || e.Defect != "" {
		blank(frame[preludeSize:])
		return
	}
	payloadStart := preludeSize + int(binary.BigEndian.Uint32(frame[4:]))
	payloadEnd := len(frame) - checksumSize
	b.awsHeaders(frame[preludeSize:payloadStart])
	b.payloadOrBlank(frame[payloadStart:payloadEnd], e)
	binary.BigEndian.PutUint32(frame[payloadEnd:], crc32.ChecksumIEEE(frame[:payloadEnd]))
}

// awsHeaders takes well-formed headers. Bedrock's all have strings for values.
func (b *body) awsHeaders(headers []byte) {
	const stringType = 7
	for len(headers) > 0 {
		nameEnd := 1 + int(headers[0])
		name, rest := headers[1:nameEnd], headers[nameEnd:]
		if rest[0] != stringType {
			blank(headers)
			return
		}
		size := int(binary.BigEndian.Uint16(rest[1:]))
		value := rest[3 : 3+size]
		namesAType := bytes.HasSuffix(name, []byte("-type")) || string(name) == ":error-code"
		if !namesAType || !isStructure(string(value)) {
			b.scramble(value)
		}
		b.renameUnlessStructure(name)
		headers = rest[3+size:]
	}
}

// grpcMessage returns a message scrubbed: in place, unless it had to be decompressed.
func (b *body) grpcMessage(framed []byte, e *framing.Event) []byte {
	// The prefix is a compression flag and a length.
	const prefixSize = 5
	if len(framed) < prefixSize || framed[0] > 1 {
		blank(framed)
		return framed
	}
	if e.Unfinished || e.Defect != "" {
		blank(framed[prefixSize:])
		return framed
	}
	if e.Compressed {
		plain, err := framing.DecompressMessage(b.grpcEncoding, framed[prefixSize:])
		if err != nil {
			blank(framed[prefixSize:])
			return framed
		}
		framed = slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(plain))), plain)
	}
	b.protobuf(framed[prefixSize:])
	return framed
}
