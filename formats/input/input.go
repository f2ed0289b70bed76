// Package input turns the paths on a command line into exchanges: tapes,
// folders, other tools' files and standard input, recognised by their bytes.
// It is shared between tokentape's folders and is not API.
package input

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/tokentape/tokentape/formats/store/bucket"
	"github.com/tokentape/tokentape/formats/tape"
)

// Options adjust reading. The zero value reads everything and reports nothing.
type Options struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Notify hears of each file that was mended, damaged or skipped, in input order.
	Notify func(Notice)
	// Progress hears what fraction of the input has been read.
	Progress func(fraction float64)

	// KeepParts yields the parts of an exchange where they lie, instead of joining them.
	KeepParts bool

	// These let the reader pass over parts of a tape that cannot hold the
	// exchange with this id, or one that started in this span. They do not
	// filter: other exchanges may still be yielded.
	ID           string
	Since, Until time.Time

	// KeyLog is the text of a TLS key log, for packet captures.
	KeyLog string

	// Shard chooses a share of the files.
	Shard Shard

	buckets *bucket.Reader
	pipes   *pipes
}

// A Notice is one line about an input file.
type Notice struct {
	// Text has the form "file: cause; remedy".
	Text string
	// Incomplete means that some of the file was not read.
	Incomplete bool
}

// An Entry is an exchange and where it was found.
type Entry struct {
	File string
	// Index is the exchange's position in its file, from 0.
	Index    int
	Exchange *tape.Exchange
}

// Read yields the exchanges of all paths in order, each valid until the next.
// An exchange in parts comes whole, at its last part. An error ends the
// sequence; trouble that leaves other input readable goes to Notify.
func Read(ctx context.Context, paths []string, options Options) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		options := options.withBuckets()
		files, err := list(ctx, paths, options)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		out := newCollector(files, options, func(e Entry) Entry { return e }, yield)
		for s := range sections(ctx, files, options) {
			ok := readSection(ctx, s, func(e Entry, err error) bool { return out.take(s, e, err) })
			s.release()
			if !ok {
				return
			}
			out.endSection(s)
		}
		out.finish(ctx)
	}
}

// readSection passes on a section's entries and errors, and reports whether it got through them all.
func readSection(ctx context.Context, s *section, take func(Entry, error) bool) bool {
	index := s.first
	for x, err := range s.exchanges {
		if ctx.Err() != nil {
			take(Entry{}, ctx.Err())
			return false
		}
		if !take(Entry{File: s.file, Index: index, Exchange: x}, err) {
			return false
		}
		if err == nil {
			index++
		}
	}
	return true
}
