package tape

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/transform"

	"github.com/tokentape/tokentape/formats/store"
)

const (
	// maxLine is far above a recorder's rows, whose data is at most 16 MiB.
	maxLine        = 256 << 20
	textBufferSize = 64 << 10
)

var errLongLine = fmt.Errorf("it is over the limit of %d MiB, so it was skipped; split its data over several rows", maxLine>>20)

// A position is where a row is in a text: on which line, or else which row it is.
type position struct {
	unit   string
	number int
}

func (p position) String() string { return fmt.Sprint(p.unit, " ", p.number) }

// A rowScanner cuts a text into the JSON of its rows.
type rowScanner struct {
	in       *bufio.Reader
	position position

	// inLongLine means that the rest of a line that is over the limit is yet to be passed over.
	inLongLine bool
}

const byteOrderMark = "\ufeff"

// spreadRows matches the start of a text whose rows are in an array or indented, as jq and pandas write them.
var spreadRows = regexp.MustCompile(`\A\s*(\[\s*[{\]]|\{[ \t\r]*\n)`)

func newRowScanner(r io.Reader) *rowScanner {
	in := bufio.NewReaderSize(r, textBufferSize)
	if start, _ := in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = in.Discard(len(byteOrderMark))
	}
	if start, _ := in.Peek(64); spreadRows.Match(start) {
		lines := transform.NewReader(in, &rowPerLine{})
		return &rowScanner{in: bufio.NewReaderSize(lines, textBufferSize), position: position{unit: "row"}}
	}
	return &rowScanner{in: in, position: position{unit: "line"}}
}

// next returns a row that is valid until the next call. Reading can go on after errLongLine alone.
func (s *rowScanner) next() ([]byte, error) {
	for {
		s.position.number++
		line, err := s.nextLine()
		switch {
		case err != nil:
			return nil, err
		case bytes.Contains(line, []byte("NaN")): // pandas' null, as Python's json module writes it
			line, _, err = transform.Bytes(&store.NonFiniteToNull{}, line)
			return line, err
		case len(bytes.TrimSpace(line)) > 0:
			return line, nil
		}
	}
}

func (s *rowScanner) nextLine() ([]byte, error) {
	for s.inLongLine {
		_, err := s.in.ReadSlice('\n')
		s.inLongLine = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !s.inLongLine {
			return nil, err
		}
	}
	// A long line is gathered in pieces, since one growing buffer would leave several times its size in garbage.
	var pieces [][]byte
	for {
		piece, err := s.in.ReadSlice('\n')
		if len(pieces)*textBufferSize+len(piece) > maxLine {
			s.inLongLine = errors.Is(err, bufio.ErrBufferFull)
			return nil, errLongLine
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case err != nil && (err != io.EOF || len(piece)+len(pieces) == 0): // a wrapped EOF is a cut
			return nil, err
		case pieces == nil:
			return piece, nil
		default:
			return slices.Concat(append(pieces, piece)...), nil
		}
	}
}

// rowPerLine puts each JSON object of a text, or of an array, on a line of its own.
type rowPerLine struct {
	depth             int // of objects
	inArray           bool
	inString, escaped bool
}

func (l *rowPerLine) Reset() { *l = rowPerLine{} }

func (l *rowPerLine) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for i, c := range src {
		if len(dst)-written < len("}\n") {
			return written, i, transform.ErrShortDst
		}
		keep, endsRow := l.step(c)
		if keep {
			dst[written] = c
			written++
		}
		if endsRow {
			dst[written] = '\n'
			written++
		}
	}
	if atEOF && l.inArray {
		err = errors.New("the array is cut short")
	}
	return written, len(src), err
}

func (l *rowPerLine) step(c byte) (keep, endsRow bool) {
	switch {
	case c == '\n':
		l.inString, l.escaped = false, false // no string spans lines
		return false, false
	case l.escaped:
		l.escaped = false
	case c == '"':
		l.inString = !l.inString
	case l.inString:
		l.escaped = c == '\\'
	case c == '{':
		l.depth++
	case c == '}':
		l.depth = max(l.depth-1, 0)
		return true, l.depth == 0
	case l.depth == 0 && (c == '[' || c == ']'):
		l.inArray = c == '['
		return false, false
	case l.depth == 0 && c == ',':
		return false, false
	}
	return true, false
}
