package saved

import (
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

// BinaryBody is a saved response that is not text.
var BinaryBody = source.Format{
	Recognises: func(f *source.File) bool { return isBinaryBody(f.Head) },
	Read: func(f *source.File, sink *source.Sink) error {
		body, err := f.Whole()
		if body != "" {
			x := newExchange("body")
			setBody(x, body)
			sink.Add(x)
		}
		return err
	},
}

func isBinaryBody(body string) bool {
	return isEventStream(body) || isGRPC(body) || hasBinaryTensors(body)
}

// hasBinaryTensors recognises a KServe reply whose JSON is followed by raw bytes.
func hasBinaryTensors(body string) bool {
	return strings.HasPrefix(body, "{") && len(gjson.Get(body, "outputs.#.parameters.binary_data_size").Array()) > 0
}

// isEventStream recognises Bedrock's framing by the checksum of its first prelude.
func isEventStream(body string) bool {
	if len(body) < 12 {
		return false
	}
	prelude := []byte(body[:12])
	return crc32.ChecksumIEEE(prelude[:8]) == binary.BigEndian.Uint32(prelude[8:])
}

// isGRPC recognises an uncompressed message that starts as an inference response does.
func isGRPC(body string) bool {
	const (
		prefixSize = 5    // a flag for compression, and the length
		firstField = 0x0a // protobuf's tags for fields that have a length
		nextField  = 0x12
	)
	if len(body) < prefixSize+2 || body[0] != 0 {
		return false
	}
	if tag := body[prefixSize]; tag != firstField && tag != nextField {
		return false
	}
	end := prefixSize + int64(binary.BigEndian.Uint32([]byte(body[1:prefixSize])))
	anotherFollows := end > prefixSize+1 && end < int64(len(body)) && body[end] == 0
	return end == int64(len(body)) || anotherFollows
}

func newExchange(format string) *tape.Exchange {
	return &tape.Exchange{
		Request: tape.Request{Source: format, Fidelity: tape.Exact},
		End:     tape.End{Outcome: tape.Complete},
	}
}

// setBody stores a body from a recording, whose content type may be the recording tool's own.
func setBody(x *tape.Exchange, body string) {
	setSentBody(x, body)
	headers := x.Response.Headers
	if strings.HasPrefix(headers.Get("content-type"), "application/json") && startsEvent(body) {
		x.Response.Headers = append(source.Without(headers, "content-type"), tape.Header{Name: "content-type", Value: "text/event-stream"})
	}
}

// setSentBody stores a body whose chunks are not known, and makes its length and encoding
// true of it: tools decode bodies and keep the headers that came with them.
func setSentBody(x *tape.Exchange, body string) {
	if body != "" {
		x.Chunks = []tape.Chunk{{Data: []byte(body)}}
	}
	headers := source.Without(x.Response.Headers, "transfer-encoding")
	if x.Request.Method != http.MethodHead {
		headers = source.WithLength(headers, len(body))
	}
	claimed := strings.ToLower(headers.Get("content-encoding"))
	actual := store.Compression(body)
	switch {
	case actual != "" && claimed != actual && !strings.Contains(headers.Get("content-type"), actual):
		headers = append(source.Without(headers, "content-encoding"), tape.Header{Name: "content-encoding", Value: actual})
	case actual == "" && claimed != "" && claimed != "identity" && !mayBeCompressed(body, claimed):
		headers = source.Without(headers, "content-encoding")
		x.Request.Fidelity = tape.Rebuilt
	}
	x.Response.Headers = headers
}

// mayBeCompressed judges the encodings that have no signature.
func mayBeCompressed(body, encoding string) bool {
	return (encoding == "br" || encoding == "deflate") && !isBinaryBody(body) && !isText(body)
}

// isText judges by the start of a body. One character in twenty may be bad, since
// servers send invalid UTF-8 and a cut can fall inside a character.
func isText(body string) bool {
	start := body[:min(len(body), 512)]
	bad := 0
	for _, r := range start {
		if r == utf8.RuneError || r < ' ' && r != '\n' && r != '\r' && r != '\t' {
			bad++
		}
	}
	return bad*20 <= len(start)
}

// setRequestBody stores a request's body, if the file has it.
func setRequestBody(x *tape.Exchange, body string) {
	if body == "" {
		return
	}
	x.Request.Data = []byte(body)
	x.Request.Headers = source.WithLength(x.Request.Headers, len(body))
	if isText(body) {
		x.Request.Headers = source.Without(x.Request.Headers, "content-encoding")
	}
}

// protocol spells an HTTP version as Go does, or returns "" for anything else.
func protocol(version string) string {
	switch strings.TrimPrefix(strings.ToUpper(version), "HTTP/") {
	case "1.0":
		return "HTTP/1.0"
	case "1.1":
		return "HTTP/1.1"
	case "2", "2.0", "H2":
		return "HTTP/2.0"
	case "3", "3.0", "H3":
		return "HTTP/3.0"
	}
	return ""
}
