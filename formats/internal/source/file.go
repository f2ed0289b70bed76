// Package source is what the readers of other tools' files have in common: a
// file as text, JSON read as a stream, and a sink for what they find.
package source

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokentape/tokentape/formats/store"
)

// MaxWhole is the most that is held in memory at once: a file that cannot be
// read as a stream, or one record of a file that can.
const MaxWhole = 256 << 20

var errTooLarge = fmt.Errorf("over the limit of %d MiB", MaxWhole>>20)

// A Format is a kind of file that holds exchanges.
type Format struct {
	Recognises func(*File) bool
	// Read passes on what the file holds. An error is damage that ended the reading.
	Read func(*File, *Sink) error
	// At, if set, returns the format with what it needs of the files beside a path.
	At func(path string, peek Peek) Format
}

// A File is a text whose format is yet to be told.
type File struct {
	*store.Text
	// paths are those of the first JSON record, once [File.Has] has looked.
	paths map[string]bool
}

// Open reads the head of a file.
func Open(r io.ReaderAt, size int64) (*File, error) {
	text, err := store.OpenText(r, size)
	if err != nil {
		return nil, err
	}
	return &File{Text: text}, nil
}

// Whole returns all of the file, or as much as precedes an error.
func (f *File) Whole() (string, error) {
	// Measuring first refuses a file over the limit without holding any of it.
	size, _ := io.Copy(io.Discard, io.LimitReader(f.Reader(), MaxWhole+1))
	if size > MaxWhole {
		return "", fmt.Errorf("this kind of file is read whole, and it is %w", errTooLarge)
	}
	var text strings.Builder
	text.Grow(int(size))
	_, err := io.Copy(&text, io.LimitReader(f.Reader(), MaxWhole))
	return text.String(), err
}
