// Package source is what the readers of other tools' files have in common: a
// file with its compression and text encoding undone, JSON read as a stream,
// and a sink for what they find.
package source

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
	// MaxWhole is the most that is held in memory at once: a file that cannot be
	// read as a stream, or one record of a file that can.
	MaxWhole = 256 << 20

	// bom is the byte order mark in UTF-8.
	bom = "\ufeff"
)

// A Format is a kind of file that holds exchanges.
type Format struct {
	Recognises func(*File) bool
	// Read passes on what the file holds. An error is damage that ended the reading.
	Read func(*File, *Sink) error
}

// A File can be read any number of times, as uncompressed UTF-8.
type File struct {
	// Head is the first HeadSize bytes.
	Head string
	// WasUTF16 tells that the text was re-encoded.
	WasUTF16 bool

	stored   *io.SectionReader
	endsInCR bool
	keys     map[string]bool
}

// Open reads the head of a file.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{stored: io.NewSectionReader(r, 0, size)}
	head, err := io.ReadAll(io.LimitReader(f.Reader(), HeadSize))
	if err != nil && len(head) == 0 {
		return nil, fmt.Errorf("%w; copy the file again", err)
	}
	f.Head = string(head) // damage further on is met again by whoever reads that far
	if strings.Contains(f.Head, "\r") && !strings.ContainsAny(f.Head, "\n\x00") {
		f.Head, f.endsInCR = strings.ReplaceAll(f.Head, "\r", "\n"), true
	}
	return f, nil
}

// Reader starts at the beginning of the file.
func (f *File) Reader() io.Reader {
	if f.endsInCR {
		return lineFeeds{f.decoded()}
	}
	return f.decoded()
}

// lineFeeds reads a file whose lines end in CR alone.
type lineFeeds struct{ io.Reader }

func (l lineFeeds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func (f *File) decoded() io.Reader {
	plain, err := decompress(bufio.NewReader(io.NewSectionReader(f.stored, 0, f.stored.Size())))
	if err != nil {
		return failing{err}
	}
	start, err := plain.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return failing{err}
	}
	if bytes.HasPrefix(start, []byte(bom)) {
		_, _ = plain.Discard(len(bom))
	}
	if order, ok := utf16Order(start); ok {
		f.WasUTF16 = true
		return transform.NewReader(plain, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	return plain
}

// Whole returns all of the file, or as much as precedes an error.
func (f *File) Whole() (string, error) {
	data, err := io.ReadAll(io.LimitReader(f.Reader(), MaxWhole+1))
	if len(data) > MaxWhole {
		return "", fmt.Errorf("this kind of file is read whole, and it is %w", errTooLarge)
	}
	return string(data), err
}

var errTooLarge = fmt.Errorf("over the limit of %d MiB", MaxWhole>>20)

func decompress(r *bufio.Reader) (*bufio.Reader, error) {
	start, _ := r.Peek(4)
	var plain io.Reader
	var err error
	switch Compression(string(start)) {
	case "gzip":
		plain, err = gzip.NewReader(r)
	case "zstd":
		// With one decoder it starts no goroutine, and so needs no Close.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWhole))
	default:
		return r, nil
	}
	return bufio.NewReader(compressed{plain}), err
}

// Compression returns "gzip" or "zstd" if data starts as those do, or else "".
func Compression(data string) string {
	switch {
	case len(data) >= 3 && data[:3] == "\x1f\x8b\x08":
		return "gzip"
	case len(data) >= 4 && data[:4] == "\x28\xb5\x2f\xfd":
		return "zstd"
	}
	return ""
}

// compressed words a decompressor's errors.
type compressed struct{ io.Reader }

func (c compressed) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the compressed data is cut short or corrupt (%w)", err)
	}
	return n, err
}

// utf16Order recognises UTF-16 by its mark, or by two ASCII characters.
func utf16Order(start []byte) (order unicode.Endianness, ok bool) {
	if len(start) < 4 {
		return order, false
	}
	ascii := func(b byte) bool { return b >= '\t' && b <= '~' }
	switch {
	case start[0] == 0xff && start[1] == 0xfe, ascii(start[0]) && start[1] == 0 && ascii(start[2]) && start[3] == 0:
		return unicode.LittleEndian, true
	case start[0] == 0xfe && start[1] == 0xff, start[0] == 0 && ascii(start[1]) && start[2] == 0 && ascii(start[3]):
		return unicode.BigEndian, true
	}
	return order, false
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
