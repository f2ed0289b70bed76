package scrub

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/framing"
)

// payload scrubs an event's data in place, and reports false if it could not read it.
func (b *body) payload(data []byte) bool {
	trimmed := bytes.TrimSpace(data)
	if len(trimmed) == 0 || string(trimmed) == "[DONE]" {
		return true
	}
	// A numbered event that comes again adds nothing to the text.
	if bytes.Equal(data, b.lastNumbered) {
		copy(data, b.lastNumberedOut)
		return true
	}
	b.lastNumbered = append(b.lastNumbered[:0], data...)
	isJSON := b.session.json(&b.doc, data, place{path: b.path})
	if root := b.doc.Root(); isJSON && (root.Has("sequence_number") || root.Has("token") && root.Has("index")) {
		b.lastNumberedOut = append(b.lastNumberedOut[:0], data...)
	} else {
		b.lastNumbered = b.lastNumbered[:0]
	}
	return isJSON
}

// payloadOrBlank keeps, of data that it cannot read, the brace by which framing goes.
func (b *body) payloadOrBlank(data []byte) {
	if !b.payload(data) {
		blank(bytes.TrimPrefix(data, []byte("{")))
	}
}

// sse scrubs whole lines of server-sent events, of which at most one has data.
func (b *body) sse(lines []byte) {
	var data [][]byte
	lines = bytes.TrimPrefix(lines, []byte("\ufeff"))
	for line := range bytes.FieldsFuncSeq(lines, func(r rune) bool { return r == '\n' || r == '\r' }) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(name) {
		case "data", "error":
			data = append(data, value)
		case "event", "":
			b.session.structureOrName(value)
		case "id", "retry":
			if !smallNumber.Match(value) {
				spelling{bytes: value}.rewrite(b.session.names.rename)
			}
		default:
			b.payloadOrBlank(line)
		}
	}
	if joined := bytes.Join(data, []byte("\n")); len(data) > 1 && b.payload(joined) {
		for _, line := range data {
			joined = joined[min(copy(line, joined)+1, len(joined)):]
		}
		return
	}
	for _, line := range data {
		b.payloadOrBlank(line)
	}
}

// awsFrame scrubs one frame of an event stream and mends its checksum, unless that was wrong.
func (b *body) awsFrame(frame []byte, e *framing.Event) {
	const prelude, checksum = 12, 4
	if len(frame) < prelude || crc32.ChecksumIEEE(frame[:8]) != binary.BigEndian.Uint32(frame[8:]) {
		blank(frame)
		return
	}
	if e.Unfinished || e.Defect != "" {
		blank(frame[prelude:])
		return
	}
	payload, end := prelude+int(binary.BigEndian.Uint32(frame[4:])), len(frame)-checksum
	b.awsHeaders(frame[prelude:payload])
	b.payloadOrBlank(frame[payload:end])
	binary.BigEndian.PutUint32(frame[end:], crc32.ChecksumIEEE(frame[:end]))
}

// awsHeaders takes well-formed headers. Bedrock's all have strings for values.
func (b *body) awsHeaders(headers []byte) {
	const stringType = 7
	for len(headers) > 0 {
		name, rest := headers[1:1+int(headers[0])], headers[1+int(headers[0]):]
		if rest[0] != stringType {
			blank(headers)
			return
		}
		value := rest[3:][:binary.BigEndian.Uint16(rest[1:])]
		if !bytes.HasSuffix(name, []byte("-type")) && string(name) != ":error-code" || !isStructure(string(value)) {
			b.session.unrelated(value)
		}
		b.session.structureOrName(name)
		headers = rest[3+len(value):]
	}
}

// grpcMessage returns a message scrubbed: in place, unless it had to be decompressed.
func (b *body) grpcMessage(framed []byte, e *framing.Event) []byte {
	const prefix = 5
	if len(framed) < prefix || framed[0] > 1 {
		blank(framed)
		return framed
	}
	if e.Unfinished || e.Defect != "" {
		blank(framed[prefix:])
		return framed
	}
	if e.Compressed {
		plain, err := framing.DecompressMessage(b.headers.Get("grpc-encoding"), framed[prefix:])
		if err != nil {
			blank(framed[prefix:])
			return framed
		}
		framed = slices.Concat(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(plain))), plain)
	}
	s, message := b.session, framed[prefix:]
	switch _, method, _ := strings.Cut(s.target, "GRPCInferenceService/"); {
	case method != "ModelInfer" && method != "ModelStreamInfer":
		blank(message)
	case b.path == requestPath:
		s.inferMessage(b.path, message, rawInputs)
	case method == "ModelInfer":
		s.inferMessage(b.path, message, rawOutputs)
	default:
		s.streamResponse(b.path, message)
	}
	return framed
}
