package framing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A body may decompress to 64 MiB plus 100 times its size, and to at most 256 MiB.
// The ratio is well below gzip's greatest, which is about 1,000.
const (
	freeExpansion = 64 << 20
	maxRatio      = 100
	maxExpansion  = 256 << 20

	// smallBody is how much is kept before it is known that the whole is within the limit.
	smallBody = 4 << 20
)

// ErrLimit is in the chain of the error for a body that decompresses to too much.
var ErrLimit = errors.New("over the decompression limit")

var errBodyLimit = fmt.Errorf("the body is %w of %d MiB plus %d times its size, and at most %d MiB",
	ErrLimit, freeExpansion>>20, maxRatio, maxExpansion>>20)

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
// what came before, but of a body over the limit only the start. A body that is
// cut short gives [io.ErrUnexpectedEOF].
func Decompress(header string, chunks []tape.Chunk) ([]tape.Chunk, error) {
	return new(Decompressor).decompress(header, chunks)
}

// DecompressMessage decodes one compressed gRPC message.
func DecompressMessage(grpcEncoding string, message []byte) ([]byte, error) {
	return new(Decompressor).Message(grpcEncoding, message)
}

// A Decompressor holds the messages of one exchange to the limit for one body.
// The zero value is ready to use.
type Decompressor struct{ stored, expanded int64 }

// Message decodes one compressed gRPC message.
func (d *Decompressor) Message(grpcEncoding string, message []byte) ([]byte, error) {
	if Encoding(grpcEncoding, message) == "" {
		return nil, fmt.Errorf("it is compressed with %q; gzip, deflate and zstd can be read", grpcEncoding)
	}
	plain, err := d.decompress(grpcEncoding, []tape.Chunk{{Data: message}})
	return plain[0].Data, err
}

// decompress decodes a large body twice: once to measure it, and once into
// buffers of the right size. So a body over the limit takes no memory.
func (d *Decompressor) decompress(header string, chunks []tape.Chunk) ([]tape.Chunk, error) {
	encoding := Encoding(header, head(make([]byte, 0, 12), chunks))
	if encoding == "" {
		return chunks, nil
	}
	plain := make([]tape.Chunk, len(chunks))
	for i, c := range chunks {
		plain[i].Offset = c.Offset
		d.stored += int64(len(c.Data))
	}
	limit := min(freeExpansion+d.stored*maxRatio, maxExpansion)
	sizes := make([]int, len(chunks))
	total := 0
	err := inflateChunks(encoding, chunks, func(chunk int, data []byte) error {
		d.expanded += int64(len(data))
		if d.expanded > limit {
			return errBodyLimit
		}
		sizes[chunk] += len(data)
		total += len(data)
		if total <= smallBody {
			plain[chunk].Data = append(plain[chunk].Data, data...)
		}
		return nil
	})
	if total <= smallBody || errors.Is(err, ErrLimit) {
		return plain, err
	}

	for i, size := range sizes {
		plain[i].Data = make([]byte, 0, size)
	}
	return plain, inflateChunks(encoding, chunks, func(chunk int, data []byte) error {
		plain[chunk].Data = append(plain[chunk].Data, data...)
		return nil
	})
}

// inflateChunks passes on decoded bytes with the position of the chunk that completed them.
func inflateChunks(encoding string, chunks []tape.Chunk, emit func(chunk int, data []byte) error) error {
	source := &chunkReader{chunks: chunks, current: -1}
	return Inflate(encoding, source, func(data []byte) error { return emit(source.current, data) })
}

func head(to []byte, chunks []tape.Chunk) []byte {
	for i := 0; i < len(chunks) && len(to) < cap(to); i++ {
		to = append(to, chunks[i].Data[:min(len(chunks[i].Data), cap(to)-len(to))]...)
	}
	return to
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
