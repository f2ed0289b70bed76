package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Damage is a stretch of a journal that holds no intact record. A last record
// that is merely unfinished is not damage: every crash leaves one.
type Damage struct{ At, Bytes int64 }

func (d *Damage) Error() string {
	return fmt.Sprintf("byte %d: %d bytes of the journal fail their checksum", d.At, d.Bytes)
}

// A Frame is a record as it lies in the file.
type Frame struct {
	Record
	At  int64
	Raw []byte
}

// Is reports whether a file starts as a journal does.
func Is(r io.ReaderAt) bool {
	var start [len(magic)]byte
	_, _ = r.ReadAt(start[:], 0)
	return string(start[:]) == magic
}

// Scan yields the records among the first size bytes, each valid until the
// next. It goes on after a [*Damage], and ends at any other error.
func Scan(r io.ReaderAt, size int64) iter.Seq2[Frame, error] { return ScanFrom(r, 0, size) }

// ScanFrom is [Scan] from the start of a record.
func ScanFrom(r io.ReaderAt, at, size int64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		s := newScanner(r, at)
		for frame, err := range s.frames(size) {
			if !yield(frame, err) || s.err != nil {
				return
			}
		}
		if err := s.checkTail(); err != nil {
			yield(Frame{}, err)
		}
	}
}

const windowSize = 256 << 10

type scanner struct {
	file io.ReaderAt
	// next is where the next record should start, and size how far the file is read.
	next, size int64
	err        error
	// marker is only the fixed start until an intact record has shown the rest.
	marker []byte

	// window holds the file's bytes from windowAt on.
	window   []byte
	windowAt int64
}

func newScanner(file io.ReaderAt, at int64) scanner {
	return scanner{file: file, next: at, marker: []byte(markerStart)}
}

// frames yields the intact records from s.next up to size, and the damage
// between them. It leaves s.next after the last thing that it yielded.
func (s *scanner) frames(size int64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		s.size = size
		s.err = nil
		s.window = s.window[:0] // an unfinished record may have been written anew
		if s.next == 0 {
			s.next = s.skipFirstLine()
		}
		for s.err == nil && s.next < s.size {
			frame, found := s.frameAt(s.next)
			if found {
				s.next += int64(len(frame.Raw))
				if !yield(frame, nil) {
					return
				}
				continue
			}
			frame, found = s.searchFrame(s.next + 1)
			if !found {
				break
			}
			damage := &Damage{At: s.next, Bytes: frame.At - s.next}
			s.next = frame.At
			if !yield(Frame{}, damage) {
				return
			}
		}
		if s.err != nil {
			yield(Frame{}, s.err)
		}
	}
}

// checkTail returns a [*Damage] if what follows the last intact record is not what a crash leaves.
func (s *scanner) checkTail() error {
	if s.next >= s.size || s.isTornTail(s.next) {
		return s.err
	}
	return &Damage{At: s.next, Bytes: s.size - s.next}
}

// peek returns n bytes, or fewer at the end of the file.
func (s *scanner) peek(at int64, n int) []byte {
	n = int(max(0, min(int64(n), s.size-at)))
	if at < s.windowAt || at+int64(n) > s.windowAt+int64(len(s.window)) {
		want := int(max(0, min(int64(max(n, windowSize)), s.size-at)))
		s.window = slices.Grow(s.window[:0], want)[:want]
		got, err := s.file.ReadAt(s.window, at)
		if got < want {
			s.size = at + int64(got)
			if !errors.Is(err, io.EOF) {
				s.err = err
			}
		}
		s.window = s.window[:got]
		s.windowAt = at
		n = min(n, got)
	}
	return s.window[at-s.windowAt:][:n]
}

var versionLine = regexp.MustCompile(`^` + magic + `(\d+)\n`)

// skipFirstLine returns where the records start, or 0 if the line is damaged or unfinished.
func (s *scanner) skipFirstLine() int64 {
	head := s.peek(0, 2*len(firstLine))
	if match := versionLine.FindSubmatch(head); match != nil {
		if version, err := strconv.Atoi(string(match[1])); err != nil || version > Version {
			s.err = fmt.Errorf("the journal has format version %s and this tokentape reads up to version %d; upgrade tokentape", match[1], Version)
			return 0
		}
		return int64(len(match[0]))
	}
	return 0
}

func (s *scanner) frameAt(at int64) (Frame, bool) {
	prefix := s.peek(at, prefixSize)
	if len(prefix) < prefixSize || !bytes.HasPrefix(prefix, s.marker) {
		return Frame{}, false
	}
	size := frameSize(prefix)
	if size == 0 || at+int64(size) > s.size {
		return Frame{}, false
	}
	raw := s.peek(at, size)
	if len(raw) < size || !intact(raw) {
		return Frame{}, false
	}
	record, ok := decode(raw)
	if ok && len(s.marker) < markerSize {
		s.marker = bytes.Clone(raw[:markerSize])
	}
	return Frame{record, at, raw}, ok
}

// searchFrame returns the first intact record from at on.
func (s *scanner) searchFrame(at int64) (Frame, bool) {
	const stride = 4 << 10
	for s.err == nil && at < s.size {
		found := bytes.Index(s.peek(at, stride+markerSize), s.marker)
		if found < 0 {
			at += stride
			continue
		}
		if frame, ok := s.frameAt(at + int64(found)); ok {
			return frame, true
		}
		at += int64(found) + 1
	}
	return Frame{}, false
}

// isTornTail reports whether the rest of the file is the start of the first line
// or of a record, or the zeros that a power loss leaves where blocks were never written.
func (s *scanner) isTornTail(at int64) bool {
	if at == 0 && strings.HasPrefix(firstLine, string(s.peek(0, len(firstLine)))) {
		return true
	}
	prefix := s.peek(at, prefixSize)
	if shared := min(len(prefix), len(s.marker)); bytes.Equal(prefix[:shared], s.marker[:shared]) {
		return len(prefix) < prefixSize || at+int64(frameSize(prefix)) > s.size
	}
	for ; s.err == nil && at < s.size; at += windowSize {
		if len(bytes.TrimLeft(s.peek(at, windowSize), "\x00")) > 0 {
			return false
		}
	}
	return true
}
