package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

type exchanges = iter.Seq2[*tape.Exchange, error]

// A section is a run of exchanges from one file that can be read apart from the rest.
type section struct {
	file      string
	first     int
	exchanges exchanges
	// otherParquet is set if the file is Parquet but no tape, and so may be a table.
	otherParquet store.File
	// progress is the fraction of the input that is read once this section is.
	progress float64
	// release must be called once the section is no longer read.
	release func()
}

// unreadable is the error of a file that gave nothing. Its text names the file.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// sections opens the files in turn, and divides each.
func sections(ctx context.Context, paths []string, options Options) iter.Seq[*section] {
	return func(yield func(*section) bool) {
		paths := options.Shard.of(paths)
		options.buckets.Expect(paths)
		open := func(path string) (tape.Content, error) { return options.openFile(ctx, path) }
		filesDone := 0
		for file, err := range tape.Files(paths, open) {
			found := divide(ctx, file, err, options)
			shared := &sharedFile{file: file}
			for i, s := range found {
				s.file = file.Path
				s.progress = min(1, (float64(filesDone)+float64(i+1)/float64(len(found)))/float64(len(paths)))
				s.release = shared.addUser()
				if !yield(s) {
					shared.release()
					return
				}
			}
			shared.release()
			filesDone++
		}
	}
}

// A sharedFile is closed once its opener and all its sections have released it.
type sharedFile struct {
	file     *tape.File
	sections atomic.Int32
}

func (s *sharedFile) addUser() (release func()) {
	s.sections.Add(1)
	return s.release
}

func (s *sharedFile) release() {
	if s.sections.Add(-1) < 0 {
		s.file.Close()
	}
}

// divide returns the sections of a file that may hold what is wanted.
func divide(ctx context.Context, file *tape.File, openErr error, options Options) (found []*section) {
	switch {
	case openErr != nil:
		s := failed(file.Path, openErr)
		if errors.Is(openErr, tape.ErrNotTape) {
			s.otherParquet = file.Content
		}
		return []*section{s}
	case file.IsJournal():
		return []*section{{exchanges: file.Exchanges()}}
	case file.Parquet != nil:
		for _, s := range file.Parquet.Sections() {
			if options.mayWant(s) {
				found = append(found, &section{first: s.First, exchanges: s.Exchanges()})
			}
		}
		return found
	}
	other, err := readOther(file.Content, file.Path, options.peek(ctx), options.KeyLog)
	if err != nil {
		return []*section{failed(file.Path, fmt.Errorf("%s: %w", file.Path, err))}
	}
	return []*section{{exchanges: other}}
}

// failed returns a section that yields only the reason why its file cannot be read.
func failed(path string, err error) *section {
	var trouble error = unreadable{err}
	if _, isSealed := journal.SegmentOf(path, journal.SealedExtension); isSealed && errors.Is(err, fs.ErrNotExist) {
		trouble = note("deleted since the folder was listed, as by a recorder's --keep-size or --keep-age")
	}
	return &section{exchanges: func(yield func(*tape.Exchange, error) bool) { yield(nil, trouble) }}
}

func (o Options) mayWant(s tape.Section) bool {
	if earliest, latest, ok := s.Starts(); ok {
		tooLate := !o.Until.IsZero() && earliest.After(o.Until)
		if latest.Before(o.Since) || tooLate {
			return false
		}
	}
	return o.ID == "" || s.MayHold(o.ID)
}
