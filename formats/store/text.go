package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// HeadSize is how much of a file is searched for signs of its format.
	HeadSize = 1 << 20
	// maxZstdWindow bounds the memory that a zstd frame can ask for.
	maxZstdWindow = 256 << 20
)

// A Text is a file that can be read any number of times, as uncompressed UTF-8.
type Text struct {
	// Head is the first HeadSize bytes.
	Head string

	stored       io.ReaderAt
	size         int64
	linesEndInCR bool
}

// ErrCompressedParquet is for a text whose head turns out to be Parquet's.
var ErrCompressedParquet = errors.New("this is Parquet inside gzip or zstd, which cannot be read in place; decompress it first")

// OpenText reads the head of a file. It undoes gzip and zstd, and follows a byte order mark.
func OpenText(r io.ReaderAt, size int64) (*Text, error) {
	t := &Text{stored: r, size: size}
	head, err := io.ReadAll(io.LimitReader(t.Reader(), HeadSize))
	if err != nil && len(head) == 0 {
		return nil, fmt.Errorf("%w; copy the file again", err)
	}
	t.Head = string(head) // damage further on is met again by whoever reads that far
	t.linesEndInCR = strings.Contains(t.Head, "\r") && !strings.ContainsAny(t.Head, "\n\x00")
	if t.linesEndInCR {
		t.Head = strings.ReplaceAll(t.Head, "\r", "\n")
	}
	return t, nil
}

// Reader starts at the beginning of the file.
func (t *Text) Reader() io.Reader {
	plain := Decompress(io.NewSectionReader(t.stored, 0, t.size))
	text := transform.NewReader(plain, unicode.BOMOverride(transform.Nop))
	if t.linesEndInCR {
		return crToLF{text}
	}
	return text
}

type crToLF struct{ io.Reader }

func (c crToLF) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// Compression returns "gzip" or "zstd" if data starts as those do, or else "".
func Compression(data string) string {
	switch {
	case strings.HasPrefix(data, "\x1f\x8b\x08"):
		return "gzip"
	case strings.HasPrefix(data, "\x28\xb5\x2f\xfd"):
		return "zstd"
	}
	return ""
}

// Decompress undoes gzip or zstd, and passes other bytes through.
func Decompress(r io.Reader) io.Reader {
	stored := bufio.NewReaderSize(r, 32<<10)
	start, _ := stored.Peek(4)
	var d decompressor
	switch Compression(string(start)) {
	case "gzip":
		d.plain, d.err = gzip.NewReader(stored)
	case "zstd":
		// With one decoder it starts no goroutine, and so needs no Close.
		d.plain, d.err = zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return stored
	}
	return d
}

// A decompressor words a library's errors for the owner of the file.
type decompressor struct {
	plain io.Reader
	err   error // from reading the header
}

func (d decompressor) Read(p []byte) (n int, err error) {
	err = d.err
	if err == nil {
		n, err = d.plain.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the compressed data is cut short or corrupt (%w)", err)
	}
	return n, err
}
