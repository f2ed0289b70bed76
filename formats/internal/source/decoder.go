package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/formats/store"
)

// A decoder reads JSON as Python writes it.
type decoder struct {
	*jsontext.Decoder
	in *bufio.Reader
	// again was taken from in for a bad record, and is read before it.
	again   []byte
	failure error
}

func newDecoder(r io.Reader) *decoder {
	d := &decoder{in: bufio.NewReader(transform.NewReader(r, &store.NonFiniteToNull{}))}
	d.reset()
	return d
}

func (d *decoder) reset() {
	d.Decoder = jsontext.NewDecoder(d, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Read feeds the decoder, as long as what it has yet to consume is within the limit.
func (d *decoder) Read(p []byte) (int, error) {
	if len(d.UnreadBuffer()) > MaxWhole {
		d.failure = fmt.Errorf("one JSON value is %w", errTooLarge)
	}
	if d.failure != nil {
		return 0, d.failure
	}
	if len(d.again) > 0 {
		n := copy(p, d.again)
		d.again = d.again[n:]
		return n, nil
	}
	n, err := d.in.Read(p)
	if err != nil && err != io.EOF {
		d.failure = err
	}
	return n, err
}

var errNotUTF8 = errors.New("the text is not UTF-8")

func (d *decoder) value() (gjson.Result, error) {
	raw, err := d.ReadValue()
	if err == nil && !utf8.Valid(raw) {
		err = errNotUTF8
	}
	return gjson.Parse(string(raw)), err
}

// indexes returns the position of the last value in each array that is open.
func (d *decoder) indexes() (at []int) {
	for depth := range d.StackDepth() {
		if kind, length := d.StackIndex(depth + 1); kind == '[' {
			at = append(at, int(length)-1)
		}
	}
	return at
}

// record returns the next value at the top, or in an array at the top.
func (d *decoder) record() (gjson.Result, error) {
	for kind := d.PeekKind(); kind == '[' && d.StackDepth() == 0 || kind == ']'; kind = d.PeekKind() {
		if _, err := d.ReadToken(); err != nil {
			return gjson.Result{}, err
		}
	}
	return d.value()
}

// resume moves past a bad record to the next line that starts an object, and
// reports whether there is one. An array cannot be resumed.
func (d *decoder) resume() bool {
	if d.failure != nil || d.StackDepth() > 0 {
		return false
	}
	rest := bytes.TrimLeft(slices.Concat(d.UnreadBuffer(), d.again), " \t\r\n")
	for {
		if i := bytes.Index(rest, []byte("\n{")); i >= 0 {
			d.again = rest[i+1:]
			d.reset()
			return true
		}
		more, _ := d.in.ReadSlice('\n')
		if len(more) == 0 {
			return false
		}
		rest = slices.Concat(rest[max(len(rest)-1, 0):], more)
	}
}

// members calls read for each member of the object or array that comes next,
// which must consume it. Any other value is skipped.
func (d *decoder) members(path string, read func(member string) error) error {
	open := d.PeekKind()
	if open != '{' && open != '[' {
		return d.SkipValue()
	}
	if path != "" {
		path += "."
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' && d.PeekKind() != ']' {
		name := jsontext.String("#")
		if open == '{' {
			name, err = d.ReadToken()
		}
		if err == nil {
			err = read(path + name.String())
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// explain words a decoder's error for the owner of the file.
func explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		for cause := err; cause != nil; cause = errors.Unwrap(cause) {
			if !strings.HasPrefix(cause.Error(), "jsontext:") {
				return cause
			}
		}
		return err
	case errors.Is(syntax.Err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut short")
	case syntax.JSONPointer == "":
		return fmt.Errorf("bad JSON: %w", syntax.Err)
	}
	return fmt.Errorf("bad JSON in %s: %w", printable.Head(string(syntax.JSONPointer), 80), syntax.Err)
}
