package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
	"github.com/tokentape/tokentape/formats/store/bucket"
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

func list(ctx context.Context, paths []string, options Options) ([]string, error) {
	var files []string
	listed := map[string]bool{}
	for _, path := range paths {
		found := []string{path}
		if path != "-" {
			var err error
			if found, err = options.listPath(ctx, path); err != nil {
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
	// A bucket that is empty has said so. One that gave no files has none from the time asked for.
	if len(files) == 0 && !slices.ContainsFunc(paths, bucket.IsURL) {
		return nil, fmt.Errorf("%s: there are no files in it; record some traffic, or check the path", strings.Join(paths, ", "))
	}
	return files, nil
}

// sections opens the files in turn. Journals come last, as [journal.Set] requires.
func sections(ctx context.Context, files []string, options Options) iter.Seq[*section] {
	return func(yield func(*section) bool) {
		journals, files := journal.Gather(options.Shard.of(files))
		options.buckets.Expect(files)
		shared := newUsers(journals.Close)
		defer shared.release()
		total := float64(len(files) + len(journals.Snapshots()))
		for i, path := range files {
			file, found, err := open(ctx, path, options, journals)
			if err != nil && (len(files) == 1 || !errors.Is(err, errOwnReport)) {
				found = []*section{failed(path, err)}
				if errors.Is(err, tape.ErrNotTape) {
					found[0].otherParquet = file
				}
			} else if err != nil {
				found = nil
			}
			users := newUsers(func() {
				if file != nil {
					_ = file.Close()
				}
			})
			for j, s := range found {
				s.file, s.release = path, users.add()
				s.progress = (float64(i) + float64(j+1)/float64(len(found))) / total
				if !yield(s) {
					users.release()
					return
				}
			}
			users.release()
		}
		for i, snapshot := range journals.Snapshots() {
			s := &section{file: snapshot.Path, release: shared.add(), progress: min(1, float64(len(files)+i+1)/total)}
			s.exchanges = unsealed(ctx, snapshot, journals.Superseding(snapshot), options)
			if !yield(s) {
				return
			}
		}
	}
}

// users closes something once it and all who were added have released it.
type users struct {
	others atomic.Int32
	close  func()
}

func newUsers(closeIt func()) *users { return &users{close: closeIt} }

func (u *users) add() (release func()) {
	u.others.Add(1)
	return u.release
}

func (u *users) release() {
	if u.others.Add(-1) < 0 {
		u.close()
	}
}

func failed(path string, err error) *section {
	var trouble error = unreadable{err}
	if _, isSealed := journal.SegmentOf(path, journal.SealedExtension); isSealed && errors.Is(err, fs.ErrNotExist) {
		trouble = note("deleted since the folder was listed, as by a recorder's --keep-size or --keep-age")
	}
	return &section{exchanges: func(yield func(*tape.Exchange, error) bool) { yield(nil, trouble) }}
}

// open recognises a file and divides it. A copy of a segment already read has
// no sections, nor has a journal, which is left to the set.
func open(ctx context.Context, path string, options Options, journals *journal.Set) (file store.File, found []*section, err error) {
	if path == "-" {
		file, err = store.Spool(options.Stdin)
	} else {
		file, err = options.openFile(ctx, path)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case journal.Is(file):
		journals.Add(path, file, file.Size())
		return nil, nil, nil
	case isParquet(file):
		found, err = parquetSections(path, file, options, journals)
	default:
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

func parquetSections(path string, file store.File, options Options, journals *journal.Set) ([]*section, error) {
	parquet, err := tape.OpenParquet(file, file.Size())
	if err != nil {
		return nil, err
	}
	if !journals.NoteSealed(parquet.Segment(), path) {
		return nil, nil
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
