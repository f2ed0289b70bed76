package tape

import (
	"context"
	"fmt"
	"iter"

	"github.com/tokentape/tokentape/formats/store"
)

// Read yields the exchanges of a Parquet tape, a tape in the text form, a
// journal, or a folder of these, which recorders may be writing. Each exchange
// comes once and whole: copies of a recorded file are dropped and parts are joined.
// The text form may be under gzip or zstd.
//
// An error names its file. Reading goes on after it, with whatever else is sound.
func Read(path string) iter.Seq2[*Exchange, error] {
	return func(yield func(*Exchange, error) bool) {
		paths, err := store.List(context.Background(), path)
		if err != nil {
			yield(nil, err)
			return
		}
		var joiner Joiner
		for file, err := range Files(paths, openLocal) {
			if !yieldFile(file, err, &joiner, yield) {
				return
			}
		}
		for _, x := range joiner.Rest() {
			if !yield(x, nil) {
				return
			}
		}
	}
}

func openLocal(path string) (Content, error) { return store.Open(context.Background(), path) }

// yieldFile passes on a file's whole exchanges, closes it, and reports whether to go on.
func yieldFile(file *File, openErr error, joiner *Joiner, yield func(*Exchange, error) bool) bool {
	defer file.Close()
	if openErr != nil {
		return yield(nil, openErr)
	}
	for x, err := range file.Exchanges() {
		if err != nil {
			if !yield(nil, fmt.Errorf("%s: %w", file.Path, err)) {
				return false
			}
			continue
		}
		if whole := joiner.Take(x); whole != nil && !yield(whole, nil) {
			return false
		}
	}
	return true
}
