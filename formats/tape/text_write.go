package tape

import (
	"bufio"
	"encoding/json"
	"io"
	"unicode/utf8"
)

// A writtenRow is a line of the text form, as it is written.
type writtenRow struct {
	rowHead
	Data    *string `json:"data,omitzero"`
	DataB64 []byte  `json:"data_b64,omitzero"`
}

// NewTextWriter returns a writer of the text form: one JSON object per row.
func NewTextWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, textBufferSize)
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
		var line writtenRow
		line.rowHead = rowHead{Exchange: x.ID, Kind: r.kind.String(), StartUnixNS: start, OffsetNS: r.offset.nanoseconds()}
		start = nil // only the first row has it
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
