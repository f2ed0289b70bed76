package tape

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"
	"unicode/utf8"
)

// maxLine is far above any row: an exchange is continued in parts at 256 MiB.
const maxLine = 1 << 30

// textRow is one line of the text form.
type textRow struct {
	Version     int     `json:"version,omitzero"`
	Exchange    string  `json:"exchange"`
	Kind        string  `json:"kind"`
	StartUnixNS *int64  `json:"start_unix_ns,omitzero"`
	OffsetNS    *int64  `json:"offset_ns,omitzero"`
	details             // flattened
	Data        *string `json:"data,omitzero"`
	DataB64     []byte  `json:"data_b64,omitzero"`
}

// NewTextWriter returns a writer of the text form: one JSON object per row.
func NewTextWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, 1<<16)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return &Writer{&textWriter{out, encoder}}
}

type textWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder
}

func (w *textWriter) write(x *Exchange) error {
	var start *int64
	if !x.Start.IsZero() {
		start = new(x.Start.UnixNano())
	}
	for r := range x.rows() {
		line := textRow{Exchange: x.ID, Kind: r.kind.String(), StartUnixNS: start, OffsetNS: r.offset.nanoseconds()}
		start = nil
		if r.details != nil {
			line.details = *r.details
		}
		if !utf8.Valid(r.data) {
			line.DataB64 = r.data
		} else if r.data != nil {
			line.Data = new(string(r.data))
		}
		if err := w.encoder.Encode(&line); err != nil {
			return err
		}
	}
	return nil
}

func (w *textWriter) close() error { return w.out.Flush() }

// ReadText yields the exchanges of a tape in the text form. A line that cannot
// be read yields an [ErrDamaged] error and a [Loss], and reading goes on.
func ReadText(r io.Reader) iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		reader := textReader{yield: yield}
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, 1<<16), maxLine)
		for lines.Scan() {
			reader.line++
			if !reader.read(lines.Bytes()) {
				return
			}
		}
		if reader.flush() && lines.Err() != nil {
			yield(nil, damagef("line %d: %w; the lines before it were read", reader.line+1, lines.Err()))
		}
	}
}

type textReader struct {
	yield func(*Exchange, error) bool
	line  int
	x     Exchange
	seen  recentIDs
}

// read takes one line and reports whether to go on.
func (t *textReader) read(line []byte) bool {
	if t.line == 1 {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return true
	}
	var in textRow
	err := json.Unmarshal(line, &in)
	if tooNew := checkVersion(in.Version); tooNew != nil {
		t.yield(nil, tooNew)
		return false
	}
	if err == nil && (in.Exchange == "" || in.Kind == "") {
		err = errors.New(`a row needs "exchange" and "kind"`)
	}
	if err == nil && strings.Trim(in.Kind, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		// A later version's kind is ignored, which a misspelt one must not be.
		err = fmt.Errorf("%q is not a kind of row", in.Kind)
	}
	if err == nil && !utf8.Valid(line) {
		err = errors.New("the line is not UTF-8")
	}
	if err != nil {
		return t.skip(err)
	}

	r := row{kind: parseKind(in.Kind), offset: offsetOf(in.OffsetNS), data: in.DataB64, details: &in.details}
	if r.kind == kindUnknown {
		return true
	}
	if in.Data != nil {
		r.data = append([]byte{}, *in.Data...)
	}
	if in.Exchange != t.x.ID || r.kind == kindRequest {
		if t.seen.resumed(in.Exchange) && r.kind != kindRequest {
			t.yield(nil, shuffled(fmt.Sprint("line ", t.line), in.Exchange))
			return false
		}
		if !t.flush() {
			return false
		}
		t.x.reset(in.Exchange)
	}
	if in.StartUnixNS != nil && t.x.Start.IsZero() {
		t.x.Start = time.Unix(0, *in.StartUnixNS)
	}
	t.x.add(r)
	return true
}

// skip reports a bad line, and marks the exchange it fell in so that the gap is
// not blamed on the server.
func (t *textReader) skip(cause error) bool {
	if t.x.ID != "" && t.x.End.Outcome == "" {
		t.x.add(row{kind: kindLoss, details: &details{Error: fmt.Sprintf("line %d of the file was unreadable", t.line)}})
	}
	return t.yield(nil, damagef("line %d: %w; mend the line or copy the file again", t.line, cause))
}

func (t *textReader) flush() bool {
	return t.x.ID == "" || t.yield(&t.x, nil)
}
