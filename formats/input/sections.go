package input

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/tape"
)

type exchanges = iter.Seq2[*tape.Exchange, error]

// A section is a run of exchanges from one file that can be read apart from the rest.
type section struct {
	file      string
	first     int
	exchanges exchanges
	// progress is the fraction of the input that is read once this section is.
	progress float64
	// release must be called once the section is no longer read.
	release func()
}

// unreadable is the error of a file that gave nothing. Its text names the file.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

func list(ctx context.Context, paths []string) ([]string, error) {
	var files []string
	listed := map[string]bool{}
	for _, path := range paths {
		found := []string{path}
		if path != "-" {
			var err error
			if found, err = store.List(ctx, path); err != nil {
				return nil, err
			}
		}
		for _, file := range found {
			if clean := filepath.Clean(file); !listed[clean] {
				listed[clean] = true
				files = append(files, file)
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: there are no files in it; record some traffic, or check the path", strings.Join(paths, ", "))
	}
	return files, nil
}

// sections opens the files in turn.
func sections(ctx context.Context, files []string, options Options) iter.Seq[*section] {
	return func(yield func(*section) bool) {
		segments := map[string]bool{}
		for i, path := range files {
			file, found, err := open(ctx, path, options, segments)
			if err != nil {
				found = []*section{{exchanges: func(yield func(*tape.Exchange, error) bool) { yield(nil, unreadable{err}) }}}
			}
			var users atomic.Int32
			users.Store(1)
			release := func() {
				if users.Add(-1) == 0 && file != nil {
					_ = file.Close()
				}
			}
			for j, s := range found {
				users.Add(1)
				s.file, s.release = path, release
				s.progress = (float64(i) + float64(j+1)/float64(len(found))) / float64(len(files))
				if !yield(s) {
					release()
					return
				}
			}
			release()
		}
	}
}

// open recognises a file and divides it. A copy of a segment already read has no sections.
func open(ctx context.Context, path string, options Options, segments map[string]bool) (file store.File, found []*section, err error) {
	if path == "-" {
		file, err = store.Spool(options.Stdin)
	} else {
		file, err = store.Open(ctx, path)
	}
	if err != nil {
		return nil, nil, err
	}
	if isParquet(file) {
		found, err = parquetSections(file, options, segments)
	} else {
		found = []*section{{}}
		found[0].exchanges, err = readOther(file)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return file, found, err
}

func isParquet(file store.File) bool {
	var magic [4]byte
	_, _ = file.ReadAt(magic[:], 0)
	return string(magic[:]) == "PAR1"
}

func parquetSections(file store.File, options Options, segments map[string]bool) ([]*section, error) {
	parquet, err := tape.OpenParquet(file, file.Size())
	if err != nil {
		return nil, err
	}
	if segment := parquet.Segment(); segment != "" {
		if segments[segment] {
			return nil, nil
		}
		segments[segment] = true
	}
	var found []*section
	for _, s := range parquet.Sections() {
		if options.mayWant(s) {
			found = append(found, &section{first: s.First, exchanges: s.Exchanges()})
		}
	}
	return found, nil
}

func (o Options) mayWant(s tape.Section) bool {
	if earliest, latest, ok := s.Starts(); ok && (latest.Before(o.Since) || !o.Until.IsZero() && earliest.After(o.Until)) {
		return false
	}
	return o.ID == "" || s.MayHold(o.ID)
}
