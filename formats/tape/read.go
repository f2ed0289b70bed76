package tape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokentape/tokentape/formats/journal"
)

// Read yields the exchanges of a Parquet tape, a tape in the text form, a
// journal, or a folder of these, which recorders may be writing. Each exchange
// comes once and whole: copies of a recorded file are dropped and parts are joined.
//
// An error names its file. Reading goes on after it, with whatever else is sound.
func Read(path string) iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		files, err := journal.Relist(func() ([]string, error) { return filesBelow(path) })
		if err != nil {
			yield(nil, err)
			return
		}
		journals, files := journal.Gather(files)
		defer journals.Close()
		r := pathReader{journals: journals, yield: yield}
		for _, file := range files {
			if !r.readFile(file) {
				return
			}
		}
		for _, snapshot := range journals.Snapshots() {
			if !r.emit(snapshot.Path, ReadJournal(snapshot.File, snapshot.Size, snapshot.Live), idsIn(journals.Superseding(snapshot))) {
				return
			}
		}
		for _, x := range r.joiner.Rest() {
			if !yield(x, nil) {
				return
			}
		}
	}
}

// filesBelow passes over names that start with "." or "_": drafts, and what is set aside.
func filesBelow(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != "." && strings.ContainsAny(entry.Name()[:1], "._")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && entry.Type()&^fs.ModeSymlink == 0:
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	return files, err
}

type pathReader struct {
	journals *journal.Set
	joiner   Joiner
	yield    func(*Exchange, error) bool
}

// readFile reports whether to go on.
func (r *pathReader) readFile(path string) bool {
	file, size, err := openSized(path)
	if err != nil {
		return r.yield(nil, err)
	}
	if journal.Is(file) {
		r.journals.Add(path, file, size)
		return true
	}
	defer file.Close()
	head, err := io.ReadAll(io.NewSectionReader(file, 0, 64<<10))
	switch {
	case err != nil:
	case bytes.HasPrefix(head, []byte("PAR1")):
		var parquet *ParquetFile
		if parquet, err = OpenParquet(file, size); err == nil {
			return !r.journals.NoteSealed(parquet.Segment(), path) || r.emit(path, parquet.Exchanges(), nil)
		}
	case bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff \t\r\n"), []byte("{")) && bytes.Contains(head, []byte(`"exchange"`)):
		return r.emit(path, ReadText(file), nil)
	default:
		err = fmt.Errorf("%w; tokentape convert makes tapes of other formats", ErrNotTape)
	}
	return r.yield(nil, fmt.Errorf("%s: %w", path, err))
}

func (r *pathReader) emit(path string, exchanges iter.Seq2[*Exchange, error], except map[string]bool) bool {
	for x, err := range exchanges {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		} else if except[x.ID] {
			continue
		} else if x = r.joiner.Add(x); x == nil {
			continue
		}
		if !r.yield(x, err) {
			return false
		}
	}
	return true
}

// idsIn returns the exchanges that can be read from some Parquet tapes.
func idsIn(paths []string) map[string]bool {
	ids := map[string]bool{}
	for _, path := range paths {
		file, size, err := openSized(path)
		if err != nil {
			continue
		}
		if parquet, err := OpenParquet(file, size); err == nil {
			for x, err := range parquet.Exchanges() {
				if err == nil {
					ids[x.ID] = true
				}
			}
		}
		_ = file.Close()
	}
	return ids
}

func openSized(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}
