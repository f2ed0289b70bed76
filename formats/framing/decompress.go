package framing

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/tokentape/tokentape/formats/tape"
)

// A body may decompress to 64 MiB plus 1,000 times its size, and to at most 1 GiB.
const (
	freeExpansion = 64 << 20
	maxRatio      = 1000
	maxExpansion  = 1 << 30
)

// ErrLimit is in the chain of the error for a body that decompresses to too much.
var ErrLimit = errors.New("over the decompression limit")

// Encoding returns the compression of a body that starts with head, or "" for
// none. The bytes outrank the Content-Encoding header, which other tools keep
// after they have decoded the body.
func Encoding(header string, head []byte) string {
	header = strings.ToLower(strings.TrimSpace(header))
	switch {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		return "gzip"
	case bytes.HasPrefix(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return "zstd"
	case header != "br" && header != "deflate" || len(head) == 0:
		return ""
	}
	// These two have no signature, so go by whether the body is text as it stands.
	text := bytes.TrimLeft(head, " \r\n\ufeff")
	for _, start := range []string{"data:", "event:", "id:", ": ", `{"`, "{\n", "{\r\n", "[{", "[\n"} {
		if bytes.HasPrefix(text, []byte(start)) {
			return ""
		}
	}
	return header
}

// Decompress returns one chunk for each of the given ones, with the same time,
// holding the bytes that it made decodable. After an error it still returns
// what came before. A body that is cut short gives [io.ErrUnexpectedEOF].
func Decompress(header string, chunks []tape.Chunk) ([]tape.Chunk, error) {
	encoding := Encoding(header, head(make([]byte, 0, 12), chunks))
	if encoding == "" {
		return chunks, nil
	}
	limit := int64(freeExpansion)
	plain := make([]tape.Chunk, len(chunks))
	for i, c := range chunks {
		plain[i].Offset = c.Offset
		limit = min(limit+int64(len(c.Data))*maxRatio, maxExpansion)
	}
	source := &chunkReader{chunks: chunks, current: -1}
	err := Inflate(encoding, source, func(data []byte) error {
		limit -= int64(len(data))
		if limit < 0 {
			return fmt.Errorf("the body is %w of %d times its size", ErrLimit, maxRatio)
		}
		c := &plain[source.current]
		c.Data = append(c.Data, data...)
		return nil
	})
	return plain, err
}

// DecompressMessage decodes one compressed gRPC message.
func DecompressMessage(grpcEncoding string, message []byte) ([]byte, error) {
	if Encoding(grpcEncoding, message) == "" {
		return nil, fmt.Errorf("it is compressed with %q; gzip, deflate and zstd can be read", grpcEncoding)
	}
	plain, err := Decompress(grpcEncoding, []tape.Chunk{{Data: message}})
	return plain[0].Data, err
}

func head(to []byte, chunks []tape.Chunk) []byte {
	for i := 0; i < len(chunks) && len(to) < cap(to); i++ {
		to = append(to, chunks[i].Data[:min(len(chunks[i].Data), cap(to)-len(to))]...)
	}
	return to
}

// Inflate decodes gzip, deflate, br or zstd. It passes on what it has decoded
// before it reads again, so a caller can tell which read completed what.
func Inflate(encoding string, r io.Reader, emit func([]byte) error) error {
	source := bufio.NewReader(r)
	buffer := make([]byte, 32<<10)
	drain := func(decoder io.Reader, err error) error {
		for err == nil {
			var n int
			n, err = decoder.Read(buffer)
			if n > 0 {
				if err := emit(buffer[:n]); err != nil {
					return err
				}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	switch encoding {
	case "gzip":
		return inflateGzip(source, drain)
	case "deflate":
		if head, _ := source.Peek(2); isZlibHeader(head) {
			return drain(zlib.NewReader(source))
		}
		return drain(flate.NewReader(source), nil) // some servers leave out zlib's wrapper
	case "br":
		return drain(brotli.NewReader(source), nil)
	case "zstd":
		decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return err
		}
		defer decoder.Close()
		return drain(decoder, nil)
	default:
		return fmt.Errorf("unknown content encoding %q", encoding)
	}
}

// isZlibHeader checks the method and the check bits of RFC 1950.
func isZlibHeader(head []byte) bool {
	const deflateMethod = 8
	return len(head) == 2 && head[0]&0x0f == deflateMethod && binary.BigEndian.Uint16(head)%31 == 0
}

// inflateGzip takes members one at a time. Left to itself, the gzip package
// holds the end of one back until it has seen the start of the next.
func inflateGzip(source *bufio.Reader, drain func(io.Reader, error) error) error {
	var decoder gzip.Reader
	for {
		err := decoder.Reset(source)
		decoder.Multistream(false)
		if err := drain(&decoder, err); err != nil {
			return err
		}
		if next, _ := source.Peek(1); len(next) == 0 {
			return nil
		}
	}
}

// A chunkReader never lets one read span two chunks.
type chunkReader struct {
	chunks  []tape.Chunk
	current int
	rest    []byte
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.current+1 == len(r.chunks) {
			return 0, io.EOF
		}
		r.current++
		r.rest = r.chunks[r.current].Data
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
