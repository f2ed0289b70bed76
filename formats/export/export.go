// Package export writes exchanges in the formats that convert offers, to a file
// or to a folder. It is shared between tokentape's folders and is not API.
package export

import (
	"fmt"
	"hash/maphash"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A Writer takes exchanges, which it does not keep. Close completes the output.
type Writer interface {
	Write(*tape.Exchange) error
	Close() error
}

// The names of the formats.
const (
	Parquet  = "parquet"
	Text     = "jsonl"
	Body     = "body"
	HAR      = "har"
	Mooncake = "mooncake"
)

// Options supply what exchanges do not hold.
type Options struct {
	// Measure gives the requests of an exchange, for a Mooncake trace.
	Measure func(*tape.Exchange) []Arrival
	// Warn hears of what was left out.
	Warn func(string)
}

type format struct {
	name       string
	extensions []string
	newWriter  func(io.Writer, Options) Writer
}

var formats = []format{
	{Parquet, []string{".parquet"}, func(w io.Writer, _ Options) Writer { return withUniqueIDs(tape.NewParquetWriter(w, "")) }},
	{Text, []string{".jsonl", ".ndjson", ""}, func(w io.Writer, _ Options) Writer { return withUniqueIDs(tape.NewTextWriter(w)) }},
	{Body, []string{".sse", ".txt", ".bin", ".eventstream"}, newBodyWriter},
	{HAR, []string{".har"}, newHARWriter},
	{Mooncake, nil, newMooncakeWriter},
}

// Names lists the formats.
func Names() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// FormatOf returns the format that a file's extension stands for.
func FormatOf(path string) (string, error) {
	for _, f := range formats {
		if slices.Contains(f.extensions, strings.ToLower(filepath.Ext(path))) {
			return f.name, nil
		}
	}
	return "", fmt.Errorf("%s: the extension names no format; pass --to with one of %s", path, strings.Join(Names(), ", "))
}

// NewWriter returns a writer of the format, which must be one of [Names].
func NewWriter(w io.Writer, name string, options Options) Writer {
	return formats[slices.Index(Names(), name)].newWriter(w, options)
}

// uniqueIDs numbers an id that comes again, as "e1" does in every imported
// file. It remembers a hash of each id, and not the id.
type uniqueIDs struct {
	Writer
	seed maphash.Seed
	uses map[uint64]uint32
}

func withUniqueIDs(w Writer) Writer { return &uniqueIDs{w, maphash.MakeSeed(), map[uint64]uint32{}} }

func (u *uniqueIDs) Write(x *tape.Exchange) error {
	renamed := *x
	for {
		key := maphash.String(u.seed, renamed.ID)
		u.uses[key]++
		if u.uses[key] == 1 {
			return u.Writer.Write(&renamed)
		}
		renamed.ID += "-" + strconv.Itoa(int(u.uses[key]))
	}
}
