package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/measured"
	"github.com/tokentape/tokentape/formats/tape"
)

// A bodyWriter holds back the one body until it knows that no other follows.
type bodyWriter struct {
	out   io.Writer
	warn  func(string)
	body  []byte
	found bool
}

func newBodyWriter(w io.Writer, options Options) Writer {
	return &bodyWriter{out: w, warn: options.Warn}
}

func (w *bodyWriter) Write(x *tape.Exchange) error {
	switch {
	case x.OnlyLoss():
		return nil
	case measured.StandsAlone(x):
		return errNoBytes
	case w.found:
		return errors.New("the input has several exchanges, and a body is that of one; choose it with --id")
	}
	body, err := decoded(x.Response.Headers, x.Chunks)
	if framing.IsSocket(x) {
		body, err = socketBody(x)
	}
	if err != nil {
		w.warn(fmt.Sprintf("exchange %s: the body cannot be decompressed (%v), so it is written as it was stored", x.ID, err))
	}
	w.body = bytes.Clone(body)
	w.found = true
	return nil
}

func (w *bodyWriter) Close() error {
	if !w.found {
		return errors.New("there is no exchange to take a body from; check the path and the filters")
	}
	_, err := w.out.Write(w.body)
	return err
}

var errNoBytes = errors.New("the input has a benchmark's figures and no bytes; convert it to parquet, jsonl or mooncake")

// decoded returns a body decompressed, or with an error as it was stored.
func decoded(headers tape.Headers, chunks []tape.Chunk) ([]byte, error) {
	plain, err := framing.Decompress(headers.Get("content-encoding"), chunks)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // a cut stream is cut in any form
	}
	if err != nil {
		plain = chunks
	}
	return (&tape.Exchange{Chunks: plain}).Body(), err
}
