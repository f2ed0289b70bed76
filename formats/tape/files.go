package tape

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tokentape/tokentape/formats/journal"
	"github.com/tokentape/tokentape/formats/store"
)

// Content is a file's bytes, open for reading at any offset, from any goroutine.
type Content interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A File is one of the files that [Files] opens. Different files may be read concurrently.
type File struct {
	Path string
	// Content is nil for a journal, and for a file that could not be opened.
	Content Content
	// Parquet is set if the file is a Parquet tape.
	Parquet *ParquetFile

	journal *journal.Snapshot
	// sealed has the ids of the journal's exchanges that a Parquet file has already given.
	sealed map[string]bool
}

// Files is [Read] for programs that keep tapes in other storage, or spread the
// work over cores. It opens the files at paths, so that together they give each
// exchange once: it leaves out copies of a recorded file, and journals come
// last. Parts are not joined; see [Joiner].
//
// A file comes with every error, which names it. Close each file.
func Files(paths []string, open func(path string) (Content, error)) iter.Seq2[*File, error] {
	return func(yield func(*File, error) bool) {
		journals, others := journal.Gather(paths)
		yielded := 0
		defer func() {
			for _, snapshot := range journals.Snapshots()[yielded:] {
				_ = snapshot.File.Close()
			}
		}()
		for _, path := range others {
			file, err := openFile(path, open, journals, len(paths) == 1)
			if file != nil && !yield(file, err) {
				return
			}
		}
		for _, snapshot := range journals.Snapshots() {
			yielded++
			file := &File{Path: snapshot.Path, journal: snapshot, sealed: idsIn(journals.Superseding(snapshot), open)}
			if !yield(file, nil) {
				return
			}
		}
	}
}

var errOwnReport = fmt.Errorf("%w: this is a report, which cannot be read back; pass the tapes that it was made from", ErrNotTape)

// openFile returns nil for a file that is not to be read now: a journal, which
// it leaves to the set, a copy of a segment, or a report kept beside its tapes.
func openFile(path string, open func(string) (Content, error), journals *journal.Set, alone bool) (*File, error) {
	content, err := open(path)
	if err != nil {
		return &File{Path: path}, err
	}
	file := &File{Path: path, Content: content}
	head := make([]byte, len(reportStart))
	n, _ := content.ReadAt(head, 0) // a failure comes again when the file is read
	switch start := string(head[:n]); {
	case journal.Is(content):
		journals.Add(path, content, content.Size())
		return nil, nil
	case strings.HasPrefix(start, "PAR1"):
		file.Parquet, err = OpenParquet(content, content.Size())
		if err != nil {
			return file, fmt.Errorf("%s: %w", path, err)
		}
		if !journals.NoteSealed(file.Parquet.Segment(), path) {
			file.Close()
			return nil, nil
		}
	case start == reportStart && hasReportTitle(content):
		file.Close()
		if alone {
			return &File{Path: path}, fmt.Errorf("%s: %w", path, errOwnReport)
		}
		return nil, nil
	}
	return file, nil
}

const reportStart = "<!doctype html>"

func hasReportTitle(content Content) bool {
	head, _ := io.ReadAll(io.NewSectionReader(content, 0, store.HeadSize))
	return bytes.Contains(head, []byte("· tokentape</title>"))
}

// idsIn returns the exchanges that can be read from some Parquet tapes. It
// passes over trouble, which was reported when they were first read.
func idsIn(paths []string, open func(string) (Content, error)) map[string]bool {
	ids := map[string]bool{}
	for _, path := range paths {
		content, err := open(path)
		if err != nil {
			continue
		}
		if parquet, err := OpenParquet(content, content.Size()); err == nil {
			for x, err := range parquet.Exchanges() {
				if err == nil {
					ids[x.ID] = true
				}
			}
		}
		_ = content.Close()
	}
	return ids
}

// IsJournal reports whether the file is a recorder's journal.
func (f *File) IsJournal() bool { return f.journal != nil }

// Exchanges reads a file that came without an error. If it is no tape, the one error is [ErrNotTape].
func (f *File) Exchanges() iter.Seq2[*Exchange, error] {
	switch {
	case f.Parquet != nil:
		return f.Parquet.Exchanges()
	case f.journal != nil:
		return f.unsealedExchanges
	}
	text, err := store.OpenText(f.Content, f.Content.Size())
	switch {
	case err != nil:
	case strings.HasPrefix(text.Head, "PAR1"):
		err = fmt.Errorf("%w: %w", ErrNotTape, store.ErrCompressedParquet)
	case !mayBeTextTape(text.Head):
		err = fmt.Errorf("%w; tokentape convert makes tapes of other formats", ErrNotTape)
	}
	if err != nil {
		return func(yield func(*Exchange, error) bool) { yield(nil, err) }
	}
	return ReadText(text.Reader())
}

func (f *File) unsealedExchanges(yield func(*Exchange, error) bool) {
	for x, err := range ReadJournal(f.journal.File, f.journal.Size, f.journal.Live) {
		if err == nil && f.sealed[x.ID] {
			continue
		}
		if !yield(x, err) {
			return
		}
	}
}

func mayBeTextTape(head string) bool {
	head = strings.TrimSpace(head)
	isJSON := strings.HasPrefix(head, "{") || strings.HasPrefix(head, "[")
	return isJSON && strings.Contains(head, `"exchange"`) && strings.Contains(head, `"kind"`)
}

// Close releases the file.
func (f *File) Close() {
	switch {
	case f.journal != nil:
		_ = f.journal.File.Close()
	case f.Content != nil:
		_ = f.Content.Close()
	}
}
