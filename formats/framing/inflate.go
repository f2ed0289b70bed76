package framing

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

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
