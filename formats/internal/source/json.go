package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Paths name the values inside a JSON document, as "log.entries.#", where "#"
// is any element of an array.

// maxKeyDepth is how far down a format's telling keys can lie.
const maxKeyDepth = 3

// Has reports whether the file is JSON whose first record has all these paths.
func (f *File) Has(paths ...string) bool {
	if f.paths == nil {
		f.paths = map[string]bool{}
		if start := strings.TrimSpace(f.Head); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
			d := newDecoder(f.Reader())
			if d.PeekKind() == '[' {
				_, _ = d.ReadToken()
			}
			_ = f.collectPaths(d, "", 0) // a cut file is recognised by the keys that it has
		}
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return !f.paths[path] })
}

func (f *File) collectPaths(d *decoder, path string, depth int) error {
	f.paths[path] = true
	if depth == maxKeyDepth {
		return d.SkipValue()
	}
	return d.members(path, func(member string) error {
		if f.paths[member] {
			return d.SkipValue()
		}
		return f.collectPaths(d, member, depth+1)
	})
}

// Walk passes visit the values at the given paths, in the order of the file,
// until it returns false. With each comes its index in every array on its path.
// Only those values are held in memory.
func (f *File) Walk(visit func(path string, at []int, value gjson.Result) bool, paths ...string) error {
	d := newDecoder(f.Reader())
	var walk func(path string) error
	walk = func(path string) error {
		if slices.Contains(paths, path) {
			value, err := d.value()
			if err == nil && !visit(path, d.indexes(), value) {
				return errStopped
			}
			return err
		}
		if path == "" || slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, path+".") }) {
			return d.members(path, walk)
		}
		return d.SkipValue()
	}
	for {
		switch err := walk(""); {
		case err == io.EOF, errors.Is(err, errStopped): //nolint:errorlint // a wrapped EOF is a cut
			return nil
		case err != nil:
			return explain(err)
		}
	}
}

var errStopped = errors.New("stopped")

// Records passes read each object of a file of JSON lines or arrays. A record
// that is not JSON, or that read refuses, is damage, and reading goes on with
// the next.
func (f *File) Records(sink *Sink, read func(record gjson.Result) error) {
	d := newDecoder(f.Reader())
	for n := 1; !sink.stopped; n++ {
		record, err := d.record()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut
			return
		}
		goOn := true
		if err == nil {
			err = read(record)
		} else if !errors.Is(err, errNotUTF8) {
			goOn = d.resume()
		}
		if err != nil {
			sink.Damage(fmt.Errorf("record %d: %w", n, explain(err)))
		}
		if !goOn {
			return
		}
	}
}
